"""A loopback server that stands in for the far end of the network."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Self

from aiohttp import web

type Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]

PATIENCE = 30
"""Seconds after which a wait counts as a hung test."""


class FakeServer:
    """Use as `async with`. A subclass adds routes to `self.app` in its constructor."""

    url: str

    def __init__(self) -> None:
        self.app = web.Application(client_max_size=64 << 20, middlewares=[self._announce])
        self._changed = asyncio.Event()

    async def __aenter__(self) -> Self:
        self._runner = web.AppRunner(
            self.app, access_log=None, shutdown_timeout=0.05, handler_cancellation=True
        )
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=4096).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._runner.cleanup()

    async def until[T](self, condition: Callable[[], T]) -> T:
        """Wait for the condition to hold, looking again after each request."""
        async with asyncio.timeout(PATIENCE):
            while not (result := condition()):
                await self._changed.wait()
        return result

    def changed(self) -> None:
        """Wake `until` from a handler that is not about to return."""
        self._changed.set()
        self._changed = asyncio.Event()

    @web.middleware
    async def _announce(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            return await handler(request)
        finally:
            self.changed()
