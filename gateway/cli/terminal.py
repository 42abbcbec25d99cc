"""A conversation in the terminal, through the same pipeline as any platform's."""

import asyncio
from functools import partial

import sqlalchemy as sa

from turnpost.adapters.plain import Terminal
from turnpost.cli.screen import Screen
from turnpost.config import Settings
from turnpost.core import Gateway
from turnpost.store.rows import ConversationRow

CHAT_DATABASE = "sqlite:///turnpost-chat.db"

_PROMPT, _WORKING = "you> ", "… "
_rows = ConversationRow.table.c
_BUSY = sa.select(_rows.key).where(_rows.queued + _rows.unsent > 0)


async def converse(settings: Settings, screen: Screen) -> None:
    """Until input ends and its last line is answered."""

    async def await_answers() -> None:
        screen.prompt(_WORKING)
        # Some turns say nothing, so a reply is not the thing to wait for.
        while await gateway.store.read(_BUSY):  # noqa: ASYNC110
            await asyncio.sleep(0.02)
        screen.prompt(_PROMPT)

    terminal = Terminal(partial(screen.reply, settings.bot.name))
    gateway = Gateway(_for_chat(settings), adapters=[terminal], announce=screen.note)
    gateway.dispatcher.grace_seconds = 0  # nobody stays to read the reply
    async with gateway:
        if screen.interactive:
            screen.note("Ask anything, or type /help. Ctrl-D leaves.\n")
        waiting = asyncio.create_task(await_answers())
        try:
            async for line in screen.lines():
                # A person may type /stop meanwhile. Piped lines would be folded into one turn.
                if not screen.interactive:
                    await waiting
                waiting.cancel()
                if line.strip():
                    await gateway.intake.accept(terminal.event(line))
                waiting = asyncio.create_task(await_answers())
            await waiting
        finally:
            waiting.cancel()


def _for_chat(settings: Settings) -> Settings:
    # A piped file has more lines than a person may send in a minute.
    limits = settings.limits.model_copy(update={"turns_per_minute": 1_000_000})
    own = {"database_url": CHAT_DATABASE, "platforms": {}, "schedules": {}, "limits": limits}
    return settings.model_copy(update=own)
