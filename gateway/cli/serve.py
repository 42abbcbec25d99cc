"""`turnpost serve` and `turnpost chat`."""

import asyncio
import logging
from typing import TYPE_CHECKING, Annotated

import typer

from turnpost import logs
from turnpost.cli.options import ConfigOption
from turnpost.config import DEFAULT_FILE, Settings, load

if TYPE_CHECKING:
    from turnpost.cli.screen import Screen


def serve(
    config: ConfigOption = DEFAULT_FILE,
    host: Annotated[str | None, typer.Option(help="In place of server.host.")] = None,
    port: Annotated[
        int | None, typer.Option(help="In place of server.port.", min=0, max=65535)
    ] = None,
    chat: Annotated[bool, typer.Option("--chat", help="Also chat in this terminal.")] = False,
) -> None:
    """Take webhooks and answer them, until interrupted."""
    from turnpost import app
    from turnpost.cli.screen import Screen
    from turnpost.core import Gateway

    async def serve_and_chat(screen: Screen) -> None:
        settings = load(config)
        async with app.listening(Gateway(settings, announce=screen.note), host, port):
            # Input may end at once, as under a supervisor. Only a person's Ctrl-D stops the server.
            await _chat(settings, screen, stay=not screen.interactive)

    if not chat:
        app.serve(host=host, port=port, config=config)
        return
    with Screen() as screen:
        logs.configure(logging.WARNING)
        app.run(serve_and_chat(screen))


def chat(config: ConfigOption = DEFAULT_FILE) -> None:
    """Talk to your agents in the terminal, on a store of its own, with no platform connected."""
    from turnpost import app
    from turnpost.cli.screen import Screen

    with Screen() as screen:
        logs.configure(logging.WARNING)
        app.run(_chat(load(config), screen, stay=False))


async def _chat(settings: Settings, screen: Screen, *, stay: bool) -> None:
    from turnpost.app import signalled
    from turnpost.cli.terminal import converse

    stop = asyncio.create_task(signalled())
    conversation = asyncio.create_task(converse(settings, screen))
    await asyncio.wait([conversation, stop], return_when=asyncio.FIRST_COMPLETED)
    if conversation.done():
        conversation.result()
        if stay:
            await stop
    conversation.cancel()
    await asyncio.wait([conversation])
