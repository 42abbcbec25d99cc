"""`turnpost serve` and `turnpost chat`."""

import asyncio
import logging
import sys
from typing import Annotated

import typer

from turnpost import logs
from turnpost.cli.options import ConfigOption
from turnpost.config import DEFAULT_FILE, load

CHAT_DATABASE = "sqlite:///turnpost-chat.db"


def serve(
    config: ConfigOption = DEFAULT_FILE,
    host: Annotated[str | None, typer.Option(help="In place of server.host.")] = None,
    port: Annotated[int | None, typer.Option(help="In place of server.port.")] = None,
    chat: Annotated[bool, typer.Option("--chat", help="Also chat in this terminal.")] = False,
) -> None:
    """Take webhooks and answer them, until interrupted."""
    from turnpost import app
    from turnpost.core import Gateway

    async def serve_and_chat() -> None:
        async with app.listening(Gateway(load(config)), host, port):
            # Input may end at once, as under a supervisor. Only a person's Ctrl-D stops the server.
            await _chat(config, stay=not sys.stdin.isatty())

    if chat:
        logs.configure(logging.WARNING)
        app.run(serve_and_chat())
    else:
        app.serve(host=host, port=port, config=config)


def chat(config: ConfigOption = DEFAULT_FILE) -> None:
    """Talk to your agents in the terminal, on a store of its own, with no platform connected."""
    from turnpost import app

    logs.configure(logging.WARNING)
    app.run(_chat(config, stay=False))


async def _chat(config: ConfigOption, *, stay: bool) -> None:
    from turnpost.app import signalled
    from turnpost.cli.terminal import converse

    own = {"database_url": CHAT_DATABASE, "platforms": {}, "schedules": {}}
    conversation = asyncio.create_task(converse(load(config).model_copy(update=own)))
    stop = asyncio.create_task(signalled())
    await asyncio.wait([conversation, stop], return_when=asyncio.FIRST_COMPLETED)
    if conversation.done():
        conversation.result()
        if stay:
            await stop
    conversation.cancel()
    await asyncio.wait([conversation])
