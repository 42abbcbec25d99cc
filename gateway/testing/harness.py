"""A whole gateway in the test's own process."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from copy import copy
from pathlib import Path
from typing import Any, NoReturn, Self
from unittest.mock import patch

import sqlalchemy as sa

from turnpost.app import listening
from turnpost.config import validate
from turnpost.contracts.adapter import Webhook
from turnpost.contracts.agent import Agent
from turnpost.core import Gateway
from turnpost.http import Http, Response
from turnpost.messages import ConversationKey, Json
from turnpost.routing import ChannelResponseRouter
from turnpost.store import StoreError
from turnpost.store.rows import ConversationRow
from turnpost.testing.github import FakeGitHub
from turnpost.testing.model import FakeModel
from turnpost.testing.platform import FakePlatform
from turnpost.testing.server import PATIENCE
from turnpost.testing.slack import FakeSlack
from turnpost.testing.telegram import FakeTelegram

TOKEN = "harness-token-0123456789"
_FAKES: Mapping[str, type[FakePlatform]] = {
    fake.name: fake for fake in (FakeGitHub, FakeSlack, FakeTelegram)
}


class Harness:
    """Use as `async with`. It reads no config file and no environment.

    Given agents, it registers those alone. `config` has settings as a config file would; its
    sections are merged into those that point at the fakes.
    """

    gateway: Gateway
    url: str

    def __init__(
        self,
        *agents: Agent,
        folder: Path,
        platform: str | FakePlatform = "slack",
        config: Json | None = None,
        channel_router: ChannelResponseRouter | None = None,
    ) -> None:
        self.platform = _FAKES[platform]() if isinstance(platform, str) else platform
        self.model = FakeModel()
        self.config = config or {}
        self.announced: list[str] = []
        """What the gateway has printed for its operator."""
        self._agents, self._folder, self._channel_router = agents, folder, channel_router
        self._http = Http()
        self._fakes, self._running = AsyncExitStack(), AsyncExitStack()

    async def __aenter__(self) -> Self:
        async with AsyncExitStack() as stack:
            stack.push_async_callback(self._http.close)
            await stack.enter_async_context(self.platform)
            await stack.enter_async_context(self.model)
            await self.start()
            self._fakes = stack.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        async with self._fakes:
            self.gateway.dispatcher.grace_seconds = 0
            await self.stop()

    def settings(self) -> Json:
        base: Json = {
            "builtin_agents": ["simple"],
            "server": {"port": 0, "token": TOKEN},
            "model": self.model.settings(),
            "routing": {"local": False},
            "delivery": {"pace": False},
            "limits": {"turns_per_minute": 1_000_000},
            self.platform.name: self.platform.settings(),
        }
        return base | {
            name: base.get(name, {}) | value if isinstance(value, dict) else value
            for name, value in self.config.items()
        }

    async def start(self) -> None:
        self.gateway = Gateway(
            validate(self.settings(), self._folder),
            self._agents,
            channel_router=self._channel_router,
            announce=self.announced.append,
        )
        self.url = await self._running.enter_async_context(listening(self.gateway))

    async def stop(self) -> None:
        await self._running.aclose()

    async def crash(self) -> None:
        """Stop with no chance to write anything more, as after `kill -9`, and start again."""

        async def refuse() -> NoReturn:
            raise StoreError("the harness is simulating a crash")

        self.gateway.dispatcher.grace_seconds = 0
        with patch.object(self.gateway.store.database, "commit", refuse):
            await self.stop()
        await self.start()

    @asynccontextmanager
    async def replica(self) -> AsyncIterator[Self]:
        """One more gateway on the same fakes and the same database, which must be PostgreSQL."""
        other = copy(self)
        other._running = AsyncExitStack()
        await other.start()
        try:
            yield other
        finally:
            other.gateway.dispatcher.grace_seconds = 0
            await other.stop()

    async def deliver(self, webhook: Webhook) -> int:
        """Returns the status of the gateway's answer."""
        url = f"{self.url}/webhooks/{self.platform.name}"
        response = await self._http.request("POST", url, headers=webhook.headers, body=webhook.body)
        return response.status

    async def send(
        self, text: str, conversation: ConversationKey | None = None, **how: Any
    ) -> None:
        """Write to the bot without waiting for its reply. Takes `sender` and `mention`."""
        await self._hand_in(self.platform.message(text, conversation, **how))

    async def ask(self, text: str, conversation: ConversationKey | None = None, **how: Any) -> str:
        """Write to the bot, and return all that it posts until it is idle."""
        return await self.reply_to(self.platform.message(text, conversation, **how))

    async def reply_to(self, webhook: Webhook) -> str:
        """As `ask`, for any webhook: an upload, say, or the press of a button."""
        before = len(self.platform.posts)
        await self._hand_in(webhook)
        await self.idle()
        return "\n".join(post.text for post in self.platform.posts[before:])

    async def idle(self) -> None:
        """Wait until every event has had its turn and every part is sent or has failed."""
        rows = ConversationRow.table.c
        busy = sa.select(rows.key).where(rows.queued + rows.unsent > 0).limit(1)
        async with asyncio.timeout(PATIENCE):
            while await self.gateway.store.read(busy):  # noqa: ASYNC110 (any replica may end it)
                await asyncio.sleep(0.005)

    async def request(self, path: str, json: Any = None, *, token: str = TOKEN) -> Response:
        """Call the gateway's own API: a POST with `json`, else a GET."""
        method, headers = "GET" if json is None else "POST", {"Authorization": f"Bearer {token}"}
        return await self._http.request(method, self.url + path, headers=headers, json=json)

    async def _hand_in(self, webhook: Webhook) -> None:
        if (status := await self.deliver(webhook)) != 200:
            raise AssertionError(f"the gateway answered the webhook with {status}")
