"""Logs without secrets: JSON lines, or plain lines on a terminal."""

import asyncio
import logging
import sys
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, TextIO

import msgspec
import structlog
from structlog.typing import EventDict, FilteringBoundLogger, Processor

from turnpost.secrets import redact

log: FilteringBoundLogger = structlog.get_logger()

_encode = msgspec.json.Encoder(enc_hook=str).encode


def configure(level: int = logging.INFO, stream: TextIO | None = None) -> None:
    lines = _Lines(stream := stream or sys.stderr)
    render: Processor = structlog.dev.ConsoleRenderer() if stream.isatty() else _as_json
    structlog.configure(
        processors=[_complete, render],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=lambda *_: lines,
    )
    logging.basicConfig(level=logging.WARNING, handlers=[_LibraryHandler()], force=True)


class _Lines:
    """Writes one round of the event loop's `info` lines together, and any other line at once."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._waiting: list[str] = []

    def info(self, line: str) -> None:
        self._waiting.append(line)
        try:
            loop = asyncio.get_running_loop()
        except RuntimeError:
            self._write()
        else:
            if len(self._waiting) == 1:
                loop.call_soon(self._write)

    def warning(self, line: str) -> None:
        self._waiting.append(line)
        self._write()

    debug = error = critical = warning

    def _write(self) -> None:
        lines, self._waiting = self._waiting, []
        # A full disk under the log must not stop turns.
        with suppress(OSError):
            self._stream.write(redact("\n".join([*lines, ""])))
            self._stream.flush()


def _as_json(_logger: Any, _level: str, entry: EventDict) -> str:
    return _encode(entry).decode()


def _complete(_logger: Any, level: str, entry: EventDict) -> EventDict:
    """Logs `error=exception` by type, with its words only where they cannot be a user's."""
    entry["level"], entry["timestamp"] = level, datetime.now(UTC)
    if isinstance(error := entry.get("error"), BaseException):
        entry["error"] = type(error).__name__
        if isinstance(error, Explained | OSError):
            entry["cause"] = str(error)
        else:
            entry["at"] = _frames(error)
    return entry


def _frames(error: BaseException) -> list[str]:
    frames, step = [], error.__traceback__
    while step:
        code = step.tb_frame.f_code
        frames.append(f"{code.co_filename}:{step.tb_lineno} {code.co_name}")
        step = step.tb_next
    return frames[-8:]


class Explained(Exception):
    """An error whose message names the cause, holds no message text, and can be shown."""


class _LibraryHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        details = {"error": record.exc_info[1]} if record.exc_info else {}
        # The template alone, since libraries fill it with payloads.
        log.warning(str(record.msg).partition("\n")[0][:200], logger=record.name, **details)
