"""Everything around a gateway: fake platforms, a fake model, and a config that leads to them."""

import asyncio
import itertools
import json
from collections.abc import Iterator
from contextlib import AsyncExitStack
from functools import partial
from typing import Self

from benchmarks import texts
from benchmarks.run import Run
from tests.postgres import free_port
from turnpost.config import Settings
from turnpost.contracts.adapter import Webhook
from turnpost.http import Http, Response
from turnpost.messages import ConversationKey, Json
from turnpost.store import Store
from turnpost.store.schema import database_at
from turnpost.testing import Answer, FakeModel, FakePlatform
from turnpost.testing.model import Seen

ALL_AGENTS = {"builtin_agents": Settings().builtin_agents}

_TOKEN = "benchmark-token-0123456789"
_NO_LIMITS = dict.fromkeys(("turns_per_minute", "tokens_per_day", "total_tokens_per_day"), 10**12)
_ROUTED = json.dumps({"agent": "simple", "complexity": "low", "reasoning": "a plain question"})


class World:
    """Use as `async with`. It has one agent, no pacing and no limits unless `config` says so."""

    def __init__(
        self,
        run: Run,
        database: str,
        *platforms: FakePlatform,
        listening: bool = False,
        config: Json | None = None,
    ) -> None:
        self.platforms, self.model, self.http = platforms, FakeModel(), Http()
        self.random, self.size = run.random, texts.SMALL
        self.folder, self.database_url = run.new_folder(), run.new_database(database)
        self.config_file = self.folder / "turnpost.toml"
        self.url = f"http://127.0.0.1:{(port := free_port())}"
        self._config = {
            "database_url": self.database_url,
            "builtin_agents": ["simple"],
            "server": {"port": port, "token": _TOKEN},
            "delivery": {"pace": False},
            "limits": _NO_LIMITS,
        } | (config or {})
        self._way_in = {"listening": True} if listening else {}
        self._numbers = itertools.count(1)
        self._awaited: dict[tuple[ConversationKey, int], asyncio.Future[None]] = {}
        self._stack = AsyncExitStack()

    async def __aenter__(self) -> Self:
        self._stack.push_async_callback(self.http.close)
        self.model.script = self._answer
        await self._stack.enter_async_context(self.model)
        config = self._config | {"model": self.model.settings()}
        for platform in self.platforms:
            platform.app.on_response_prepare.append(partial(self._read_posts, platform))
            await self._stack.enter_async_context(platform)
            config[platform.name] = platform.settings(**self._way_in)
        self.config_file.write_text("\n".join(_toml(config)), encoding="utf-8")
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._stack.aclose()

    def store(self) -> Store:
        return Store(database_at(self.database_url, self.folder))

    def write(self) -> tuple[int, str]:
        """A new message, and the number in its tag."""
        number = next(self._numbers)
        return number, texts.tagged(texts.prose(self.random, self.size), number)

    def reply(self, conversation: ConversationKey, number: int) -> asyncio.Future[None]:
        """Resolves when that message is answered there. Call it before sending the message."""
        return self._awaited.setdefault((conversation, number), asyncio.Future())

    async def deliver(self, platform: FakePlatform, webhook: Webhook) -> int:
        url = f"{self.url}/webhooks/{platform.name}"
        response = await self.http.request("POST", url, headers=webhook.headers, body=webhook.body)
        return response.status

    async def request(self, path: str, json: Json | None = None) -> Response:
        method, headers = "POST" if json else "GET", {"Authorization": f"Bearer {_TOKEN}"}
        response = await self.http.request(method, self.url + path, headers=headers, json=json)
        if response.status >= 300:
            raise AssertionError(f"{path} answered {response.status}: {response.body[:200]!r}")
        return response

    def saw_post(self, conversation: ConversationKey, text: str) -> None:
        for number in texts.answered_in(text):
            if (reply := self._awaited.pop((conversation, number), None)) and not reply.done():
                reply.set_result(None)

    async def _read_posts(self, platform: FakePlatform, *_: object) -> None:
        for post in platform.posts:
            self.saw_post(post.conversation, post.text)
        platform.posts.clear()

    def _answer(self, seen: Seen) -> str | Answer:
        self.model.prompts.clear()
        if seen.model == "router":
            return _ROUTED
        if "look_up" in seen.tools and seen.messages[-1].role != "tool":
            return Answer(calls=[("look_up", {"query": seen.last})])
        return texts.reply_to(seen.last, self.size)


def _toml(table: Json, prefix: str = "") -> Iterator[str]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _toml(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key} = {json.dumps(value, ensure_ascii=False)}"
