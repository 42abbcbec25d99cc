"""Shows that the bot is at work."""

import asyncio
from contextlib import suppress

from turnpost.adapters.slack.allowance import Allowance
from turnpost.adapters.slack.api import Api
from turnpost.adapters.slack.errors import SlackRefused
from turnpost.adapters.slack.keys import place_of
from turnpost.contracts.adapter import Refused, Throttled
from turnpost.http import NetworkError
from turnpost.logs import log
from turnpost.messages import Event, Json

AGENT_SCOPE = "assistant:write"
"""Comes with declaring the app an agent. No other app may set a status."""

_STATUS = "agents.sessions.setStatus"
_REACTIONS_PER_MINUTE = 20  # what Slack allows of `reactions.remove`; more would stay up
_TAKE_DOWN_SECONDS = 3
_NEVER_WORKS = ("missing_scope", "not_allowed_token_type", "unknown_method", "feature_disabled")

type _Call = tuple[str, Json]


class Progress:
    def __init__(self, api: Api, *, is_agent: bool) -> None:
        self._api = api
        self._lacking = set[str]() if is_agent else {_STATUS}
        self._reactions = Allowance(_REACTIONS_PER_MINUTE)

    async def show(self, event: Event) -> None:
        channel, thread = place_of(event.conversation)
        if thread and _STATUS not in self._lacking:
            place = {"channel_id": channel, "thread_ts": thread}
            busy, idle = place | {"status": "processing"}, place | {"status": "active"}
            await self._between((_STATUS, busy), (_STATUS, idle))
        elif (
            "ts" in event.origin and "reactions.add" not in self._lacking and self._reactions.take()
        ):
            eyes = {"channel": channel, "timestamp": event.origin["ts"], "name": "eyes"}
            await self._between(("reactions.add", eyes), ("reactions.remove", eyes))

    async def _between(self, put_up: _Call, take_down: _Call) -> None:
        # Its own task: cut off in flight, it could reach Slack after the call that undoes it.
        shown = asyncio.create_task(self._try(*put_up))
        try:
            await asyncio.Future()
        finally:
            with suppress(TimeoutError):
                async with asyncio.timeout(_TAKE_DOWN_SECONDS):
                    await shown
                    if put_up[0] not in self._lacking:
                        await self._try(*take_down)

    async def _try(self, method: str, arguments: Json) -> None:
        try:
            await self._api.call(method, **arguments)
        except (Refused, Throttled, NetworkError) as error:
            if isinstance(error, SlackRefused) and error.code in _NEVER_WORKS:
                self._lacking.add(method)
            log.info("slack progress not shown", error=error)
