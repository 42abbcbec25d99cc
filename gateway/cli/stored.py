"""What the commands on the store share: opening it, and printing what it holds."""

import json
import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from turnpost import logs
from turnpost.config import load
from turnpost.messages import Json

if TYPE_CHECKING:
    from asyncio import Runner

    from turnpost.store import Store


def qualified(person: str) -> str:
    platform, _, rest = person.partition(":")
    if not (platform and rest and person.isprintable()):
        raise typer.BadParameter("write platform:id, as in slack:U1, telegram:42 or github:ana")
    return person


PersonArgument = Annotated[
    str, typer.Argument(help="As platform:id, such as slack:U1.", parser=qualified)
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON lines.")]


@contextmanager
def opened(config: Path, *, current: bool = True) -> Iterator[tuple[Store, Runner]]:
    """The configured store, which must exist, and an event loop for its writes."""
    from asyncio import Runner

    from turnpost.store import Store
    from turnpost.store.schema import database_at, require_store

    logs.configure(logging.CRITICAL)
    settings = load(config)
    database = database_at(settings.database_url, settings.folder)
    with Runner() as runner:
        try:
            require_store(database, current=current)
            yield Store(database), runner
        finally:
            runner.run(database.close())


def show(records: Iterable[Json], as_line: Callable[[Json], str] | None, *, nothing: str) -> None:
    """Print a line for each, which without `as_line` is JSON."""
    empty = True
    for record in map(_with_dates, records):
        print(_inert(as_line(record) if as_line else json.dumps(record, ensure_ascii=False)))
        empty = False
    if empty:
        typer.echo(nothing, err=True)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _with_dates(record: Json) -> Json:
    return record | {
        name: f"{datetime.fromtimestamp(value, UTC):%Y-%m-%dT%H:%M:%SZ}"
        for name, value in record.items()
        if (name == "at" or name.endswith("_at")) and value is not None
    }


def _inert(line: str) -> str:
    """Spell out, as JSON does, whatever could steer a terminal or hide or reorder text."""
    if line.isprintable():
        return line
    return "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in line)
