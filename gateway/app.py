"""`create_app` and `serve`: the gateway behind its HTTP server."""

import asyncio
import errno
import gc
import os
import signal
import sys
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import structlog
from aiohttp import web

from turnpost import config as configuration
from turnpost import logs
from turnpost.config import DEFAULT_FILE, ConfigError
from turnpost.contracts.agent import Agent
from turnpost.core import Gateway
from turnpost.exiting import ImpatientExecutor, exit_despite_threads
from turnpost.logs import Explained
from turnpost.routing import ChannelResponseRouter
from turnpost.server import application
from turnpost.server.token import TOKEN_FILE


def create_app(
    *agents: Agent,
    channel_router: ChannelResponseRouter | None = None,
    config: Path | str = DEFAULT_FILE,
) -> web.Application:
    """For `web.run_app`. Given agents, it registers those alone."""
    if not structlog.is_configured():
        logs.configure()
    return _running(Gateway(configuration.load(config), agents, channel_router=channel_router))


def serve(
    *agents: Agent,
    host: str | None = None,
    port: int | None = None,
    channel_router: ChannelResponseRouter | None = None,
    config: Path | str = DEFAULT_FILE,
) -> None:
    """Serve until SIGINT or SIGTERM. Given agents, it registers those alone."""

    async def main() -> None:
        gateway = Gateway(configuration.load(config), agents, channel_router=channel_router)
        async with listening(gateway, host, port):
            gc.freeze()
            await signalled()

    logs.configure()
    run(main())


def run(main: Coroutine[Any, Any, None]) -> None:
    """Run on the fastest event loop there is. An error that explains itself ends the process."""
    _tune_process()
    if sys.platform == "win32":
        from asyncio import new_event_loop
    else:
        from uvloop import new_event_loop
    status = 1
    try:
        with asyncio.Runner(loop_factory=new_event_loop) as runner:
            runner.get_loop().set_default_executor(ImpatientExecutor())
            runner.run(main)
        status = 0
    except Explained as error:
        raise SystemExit(f"turnpost: {error}") from None
    finally:
        exit_despite_threads(status)


def _tune_process() -> None:
    # A turn makes no cycles, so frequent collections would find nothing.
    gc.set_threshold(50_000, 20, 20)
    if sys.platform == "linux":
        # Each request wakes a thread of the HTTP client, which would otherwise take the core from
        # the event loop. The priority stays the same, and a policy that the operator chose stands.
        with suppress(OSError):
            if os.sched_getscheduler(0) == os.SCHED_OTHER:
                os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))


async def signalled() -> None:
    """Wait for SIGINT or SIGTERM. A second one ends the process at once."""
    loop, stop = asyncio.get_running_loop(), asyncio.Event()
    numbers = (signal.SIGINT, signal.SIGTERM)

    def handle(*_: object) -> None:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)
        loop.call_soon_threadsafe(stop.set)

    for number in numbers:
        signal.signal(number, handle)
    await stop.wait()


@asynccontextmanager
async def listening(
    gateway: Gateway, host: str | None = None, port: int | None = None
) -> AsyncIterator[str]:
    """Yields the server's address."""
    server = gateway.settings.server
    host, port = host or server.host, server.port if port is None else port
    await _check_port(host, port)
    runner = web.AppRunner(_running(gateway), access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        await web.TCPSite(runner, host, port, backlog=4096).start()
        address = f"http://{host}:{runner.addresses[0][1]}"
        gateway.announce(_greeting(gateway, address))
        yield address
    finally:
        await runner.cleanup()


async def _check_port(host: str, port: int) -> None:
    """Before the gateway starts, which connects to platforms and resumes turns."""
    loop = asyncio.get_running_loop()
    try:
        (await loop.create_server(asyncio.Protocol, host, port)).close()
    except OSError as error:
        problem = (
            "another program uses that port; stop it, or change server.port"
            if error.errno == errno.EADDRINUSE
            else f"{error.strerror}; check server.host and server.port"
        )
        raise ConfigError(f"cannot listen on {host}:{port}: {problem}") from None


def _running(gateway: Gateway) -> web.Application:
    async def lifetime(_: web.Application) -> AsyncIterator[None]:
        async with gateway:
            yield

    app = application(gateway)
    app.cleanup_ctx.append(lifetime)
    return app


def _greeting(gateway: Gateway, address: str) -> str:
    settings = gateway.settings
    token = "server.token" if settings.server.token else settings.folder / TOKEN_FILE
    lines = [f"turnpost is listening on {address}. The console there takes the token in {token}."]
    if not settings.platforms:
        lines.append("No platform is connected. Run `turnpost init` to add one.")
    if not settings.model.name:
        lines.append("No model is set, so answers come from the manual. `turnpost init` adds one.")
    return "\n".join(lines)
