"""Reads of any size for the operator's commands, in bounded memory."""

from collections.abc import Iterator, Sequence
from tempfile import SpooledTemporaryFile
from typing import Any

import msgspec
import sqlalchemy as sa

from turnpost.store.database import Database
from turnpost.store.rows import CallRow
from turnpost.store.sql import Row

_FETCHED_TOGETHER = 100
_SPOOLED_IN_MEMORY = 4 << 20


def read_rows[R: Row](database: Database, table: type[R], statement: sa.Executable) -> Iterator[R]:
    # Spooled, since a pager left open would hold a snapshot, and in it text that `/clear` erases.
    with SpooledTemporaryFile(_SPOOLED_IN_MEMORY) as spool:
        with database.explaining(), database.engine.connect() as connection:
            rows = connection.execute(statement, execution_options={"yield_per": _FETCHED_TOGETHER})
            spool.writelines(msgspec.json.encode(tuple(row)) + b"\n" for row in rows)
        spool.seek(0)
        for line in spool:
            yield table(*msgspec.json.decode(line))


def names(column: sa.ColumnElement[Any], person: str) -> sa.ColumnElement[bool]:
    """Case is ignored, as it is in the config's list of approvers."""
    return sa.func.lower(column) == sa.func.lower(person)


def involves(person: str) -> sa.ColumnElement[bool]:
    """They asked for the call, or decided on it."""
    return names(CallRow.table.c.person, person) | names(CallRow.table.c.decided_by, person)


def audit_trail(
    database: Database,
    *,
    person: str | None = None,
    tool: str | None = None,
    agent: str | None = None,
    conversation: str | None = None,
    states: Sequence[str] = (),
    since: float | None = None,
    until: float | None = None,
) -> Iterator[CallRow]:
    """Oldest first. A channel's key also matches the threads in it."""
    calls = CallRow.table.c
    trail = CallRow.table.select().order_by(calls.at, calls.id)
    if person is not None:
        trail = trail.where(involves(person))
    if tool is not None:
        trail = trail.where(calls.tool == tool)
    if agent is not None:
        trail = trail.where(calls.agent == agent)
    if conversation is not None:
        trail = trail.where(
            (calls.conversation + ":").startswith(f"{conversation}:", autoescape=True)
        )
    if states:
        trail = trail.where(calls.state.in_(states))
    if since is not None:
        trail = trail.where(calls.at >= since)
    if until is not None:
        trail = trail.where(calls.at < until)
    return read_rows(database, CallRow, trail)
