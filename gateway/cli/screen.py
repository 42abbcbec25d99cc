"""The terminal of a chat: replies, notes and logs go above a prompt that stays on the last line."""

import asyncio
import io
import re
import sys
import threading
from collections.abc import AsyncIterator
from typing import Self, override

from rich.console import Console
from rich.text import Text

_CLEAR_LINE = "\r\033[K"
# An agent's words must not move the cursor, or set the title or the clipboard.
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class Screen(io.TextIOBase):
    """Use as `with`. In a terminal it stands in for stderr, where libraries write unasked."""

    def __init__(self) -> None:
        self.interactive = sys.stdin.isatty() and sys.stdout.isatty()
        self._stderr, self._prompt, self._unfinished = sys.stderr, "", ""

    @override
    def __enter__(self) -> Self:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="replace")  # a reply may hold any character
        if self.interactive and sys.stderr.isatty():
            sys.stderr = self
        return self

    @override
    def __exit__(self, *_: object) -> None:
        self.prompt("")
        sys.stderr = self._stderr

    @override
    def isatty(self) -> bool:
        return True

    @override
    def fileno(self) -> int:
        return self._stderr.fileno()

    @override
    def write(self, text: str) -> int:
        lines, ended, self._unfinished = (self._unfinished + text).rpartition("\n")
        if ended:
            self.note(lines)
        return len(text)

    def prompt(self, prompt: str) -> None:
        if self.interactive:
            self._prompt = prompt
            print(_CLEAR_LINE + prompt, end="", flush=True)

    def note(self, text: str) -> None:
        print(f"{_CLEAR_LINE * self.interactive}{text}\n{self._prompt}", end="", flush=True)

    def reply(self, speaker: str, text: str) -> None:
        text = _CONTROLS.sub("", text)
        if not self.interactive:
            self.note(f"{speaker}> {text}")
            return
        with (console := Console()).capture() as wrapped:
            console.print(Text.assemble((f"{speaker}> ", "bold"), text))
        self.note(wrapped.get())

    async def lines(self) -> AsyncIterator[str]:
        loop, lines = asyncio.get_running_loop(), asyncio.Queue[bytes]()

        def read() -> None:
            try:
                # Unbuffered, since a buffer's lock would be held when the interpreter exits.
                with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as stdin:
                    for line in stdin:
                        loop.call_soon_threadsafe(lines.put_nowait, line)
            finally:
                loop.call_soon_threadsafe(lines.put_nowait, b"")

        threading.Thread(target=read, daemon=True).start()
        while line := await lines.get():
            yield line.decode("utf-8-sig", errors="replace")
