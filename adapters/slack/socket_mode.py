"""Receives events over a WebSocket, so that no public URL is needed."""

import asyncio
import logging
import re
from contextlib import AsyncExitStack
from typing import Any

import msgspec
from slack_sdk.socket_mode.aiohttp import SocketModeClient

from turnpost.adapters.slack.api import Api
from turnpost.adapters.slack.parse import Parser
from turnpost.contracts.adapter import Refused, Throttled
from turnpost.contracts.capabilities import Accept, NotStored
from turnpost.foreign import read_json
from turnpost.http import NetworkError, Unreachable, proxy_for
from turnpost.logs import log
from turnpost.messages import Json

_CONNECT_SECONDS = 10
_FIRST_PAUSE = 0.25
_LONGEST_PAUSE = 60
_STEADY_SECONDS = 30


def _without_details(record: logging.LogRecord) -> bool:
    """The SDK writes errors into its messages, and with them the URL, which is a secret."""
    record.msg = re.split(r"[(:]", str(record.msg))[0].strip()
    return True


_sdk_log = logging.getLogger(__name__)
_sdk_log.addFilter(_without_details)


class _Envelope(msgspec.Struct):
    payload: msgspec.Raw


class _Connection(SocketModeClient):
    """Serves one URL. Left to reconnect, the SDK tries an expired one for ever."""

    def __init__(self, api: Api, url: str, parser: Parser, accept: Accept) -> None:
        super().__init__(api.settings.app_token.get_secret_value(), _sdk_log, api.client)
        self.wss_uri = url
        self.proxy = proxy_for(url)
        self.lost = asyncio.Event()
        self._parser = parser
        self._accept = accept
        self.message_listeners.append(self._receive)

    async def connect_to_new_endpoint(self, force: bool = False) -> None:
        self.lost.set()

    async def _receive(self, _client: Any, envelope: Json, raw: str | None) -> None:
        """Runs as a task for each envelope, so that a burst shares its commits."""
        if "envelope_id" not in envelope:
            return
        try:
            payload = bytes(read_json((raw or "").encode(), _Envelope).payload)
            parsed = self._parser.payload(envelope.get("type", ""), payload)
        except ValueError as error:
            log.warning("slack envelope malformed", error=error)
            parsed = None
        try:
            if parsed:
                await self._accept(parsed)
        except NotStored:
            return  # Slack sends again what was not acknowledged
        await self.send_socket_mode_response({"envelope_id": envelope["envelope_id"]})


async def listen(api: Api, parser: Parser, accept: Accept) -> None:
    clock, pause = asyncio.get_running_loop().time, 0.0
    async with AsyncExitStack() as current:
        while True:
            began, asked = clock(), 0.0
            try:
                # Slack warns before it hangs up: the old connection serves until the new one does.
                async with current.pop_all():
                    connection = _Connection(api, await api.socket_url(), parser, accept)
                    current.push_async_callback(connection.close)
                    await _connect(connection)
                log.info("slack socket connected")
                await connection.lost.wait()
            except (Refused, Throttled, NetworkError) as error:
                log.warning("slack socket not connected", error=error)
                await current.aclose()
                asked = error.seconds if isinstance(error, Throttled) else 0
            else:
                if clock() - began > _STEADY_SECONDS:
                    pause = 0
            await asyncio.sleep(max(pause, asked))
            pause = min(2 * pause or _FIRST_PAUSE, _LONGEST_PAUSE)


async def _connect(connection: _Connection) -> None:
    try:
        async with asyncio.timeout(_CONNECT_SECONDS):
            await connection.connect()  # type: ignore[no-untyped-call]
    except TimeoutError:
        raise Unreachable("cannot open a WebSocket to Slack") from None
