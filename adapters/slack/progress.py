"""Shows that the bot is at work."""

import asyncio
from contextlib import suppress

from turnpost.adapters.slack.api import Api
from turnpost.adapters.slack.errors import SlackRefused
from turnpost.adapters.slack.keys import place_of
from turnpost.contracts.adapter import Refused, Throttled
from turnpost.http import NetworkError
from turnpost.logs import log
from turnpost.messages import Event

_STATUS = "assistant.threads.setStatus"
# Slack drops a status after two minutes.
_RENEWAL_SECONDS = 90
_TAKE_DOWN_SECONDS = 3
_NEVER_WORKS = ("missing_scope", "not_allowed_token_type", "unknown_method", "feature_not_enabled")


class Progress:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._lacking = set[str]()

    async def show(self, event: Event) -> None:
        channel, thread = place_of(event.conversation)
        if thread:
            await self._status(channel_id=channel, thread_ts=thread)
        elif message := event.origin.get("ts"):
            # A status belongs to a thread, and would open one under a direct message.
            await self._reaction(channel=channel, timestamp=message, name="eyes")

    async def _status(self, **place: str) -> None:
        try:
            while True:
                await self._try(_STATUS, status="is thinking…", **place)
                await asyncio.sleep(_RENEWAL_SECONDS)
        finally:
            await self._take_down(_STATUS, status="", **place)

    async def _reaction(self, **reaction: str) -> None:
        try:
            await self._try("reactions.add", **reaction)
            await asyncio.Future()
        finally:
            if "reactions.add" not in self._lacking:
                await self._take_down("reactions.remove", **reaction)

    async def _take_down(self, method: str, **arguments: str) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(_TAKE_DOWN_SECONDS):
                await self._try(method, **arguments)

    async def _try(self, method: str, **arguments: str) -> None:
        if method in self._lacking:
            return
        try:
            await self._api.call(method, **arguments)
        except (Refused, Throttled, NetworkError) as error:
            if isinstance(error, SlackRefused) and error.code in _NEVER_WORKS:
                self._lacking.add(method)
            log.info("slack progress not shown", error=error)
