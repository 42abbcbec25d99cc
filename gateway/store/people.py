"""What the store holds about one person, and which people are paired as admins."""

from collections.abc import Iterator

import msgspec
import sqlalchemy as sa
from msgspec.structs import asdict

from turnpost.messages import Json
from turnpost.store.database import Database
from turnpost.store.notes import ADMIN
from turnpost.store.reports import involves, names, read_rows
from turnpost.store.rows import (
    CallRow,
    HistoryRow,
    IgnoredRow,
    InboxRow,
    Note,
    OutboxRow,
    RunRow,
    TurnRow,
    UsageRow,
)
from turnpost.store.sql import Row
from turnpost.store.upkeep import sweep
from turnpost.store.writer import Store

_JSON_COLUMNS = {"message", "event", "content", "origin", "start", "arguments"}

type Selection = tuple[type[Row], sa.ColumnElement[bool]]


def as_json(row: Row) -> Json:
    """With the JSON that it stores as text decoded."""
    return {
        name: msgspec.json.decode(value) if name in _JSON_COLUMNS else value
        for name, value in asdict(row).items()
    }


def records_of(database: Database, person: str) -> Iterator[Json]:
    """Each has a `type`. The replies to them are included; other people's messages are not."""

    def theirs(table: type[Row]) -> Selection:
        return table, names(table.table.c.person, person)

    after_the_day = sa.func.substr(UsageRow.table.c.key, len("2027-01-05 ") + 1)
    sources: dict[str, Selection] = {
        "message": theirs(HistoryRow),
        "event": theirs(InboxRow),
        "part": theirs(OutboxRow),
        "turn": theirs(TurnRow),
        "run": theirs(RunRow),
        "call": (CallRow, involves(person)),
        "usage": (UsageRow, names(after_the_day, person)),
        "ignored": theirs(IgnoredRow),
        "admin": (Note, pairing_of(person)),
    }
    for kind, (table, condition) in sources.items():
        rows = table.table.select().where(condition).order_by(*table.table.primary_key)
        for record in map(as_json, read_rows(database, table, rows)):
            if start := record.pop("start", None):
                record["event"] = start["event"]
            yield {"type": kind} | record


def pairing_of(person: str) -> sa.ColumnElement[bool]:
    return names(Note.table.c.key, ADMIN + person)


def paired_admins(database: Database) -> Iterator[Json]:
    key = Note.table.c.key
    pairings = Note.table.select().where(key.startswith(ADMIN)).order_by(key)
    for note in read_rows(database, Note, pairings):
        yield {"person": note.key.removeprefix(ADMIN), "name": note.value, "at": note.at}


async def unpair(store: Store, person: str) -> bool:
    """Whether they were paired."""
    return bool(await sweep(store, Note, pairing_of(person)))
