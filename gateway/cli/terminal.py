"""A conversation in the terminal, through the same pipeline as any platform's."""

import asyncio
import sys
import threading
from collections.abc import AsyncIterator

from turnpost.adapters.plain import Terminal
from turnpost.config import Settings
from turnpost.core import Gateway
from turnpost.store.rows import ConversationRow

_PROMPT = "you> "


async def converse(settings: Settings) -> None:
    interactive, shown = sys.stdin.isatty(), asyncio.Event()

    def show(text: str) -> None:
        reply = f"{settings.bot.name}> {text}\n"
        print(f"\r\033[K{reply}\n{_PROMPT}" if interactive else reply, end="", flush=True)
        shown.set()

    async def answered() -> None:
        key = terminal.conversation
        while (row := await gateway.store.write(lambda t: t.get(ConversationRow, key))) and (
            row.queued or row.unsent
        ):
            # Some turns say nothing, so a reply is not the only thing to wait for.
            await asyncio.wait([waiter := asyncio.create_task(shown.wait())], timeout=0.05)
            waiter.cancel()
            await asyncio.sleep(0.001)
            shown.clear()

    terminal = Terminal(show)
    async with Gateway(settings, adapters=[terminal]) as gateway:
        if interactive:
            print(f"Ask anything, or type /help. Ctrl-D leaves.\n\n{_PROMPT}", end="", flush=True)
        async for line in _lines():
            if line.strip():
                await gateway.intake.accept(terminal.event(line))
            if not interactive:
                await answered()  # or piped lines would be folded into one turn


async def _lines() -> AsyncIterator[str]:
    loop, lines = asyncio.get_running_loop(), asyncio.Queue[bytes]()

    def read() -> None:
        # Unbuffered, since a buffer's lock would be held when the interpreter exits.
        with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as stdin:
            for line in stdin:
                loop.call_soon_threadsafe(lines.put_nowait, line)
        loop.call_soon_threadsafe(lines.put_nowait, b"")

    threading.Thread(target=read, daemon=True).start()
    while line := await lines.get():
        yield line.decode("utf-8-sig", errors="replace")
