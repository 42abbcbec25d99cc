"""Logs without secrets: JSON lines, or plain lines on a terminal."""

import logging
import sys
from typing import Any, TextIO

import msgspec
import structlog
from structlog.typing import EventDict, FilteringBoundLogger, Processor

from turnpost.secrets import redact

log: FilteringBoundLogger = structlog.get_logger()

_encode = msgspec.json.Encoder(enc_hook=str).encode


def configure(level: int = logging.INFO, stream: TextIO | None = None) -> None:
    stream = stream or sys.stderr
    render: Processor = (
        structlog.dev.ConsoleRenderer()
        if stream.isatty()
        else lambda _logger, _method, entry: _encode(entry).decode()
    )
    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper("iso"),
            _locate_error,
            render,
            lambda _logger, _method, line: redact(str(line)),
        ],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.WriteLoggerFactory(stream),
    )
    logging.basicConfig(level=logging.WARNING, handlers=[_LibraryHandler()], force=True)


def _locate_error(_logger: Any, _method: str, entry: EventDict) -> EventDict:
    """Log `error=exception` by type, with its words only where they cannot be a user's."""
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
