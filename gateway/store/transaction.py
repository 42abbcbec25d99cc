"""One transaction, shared by every change of a commit group."""

import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable
from typing import Any

import msgspec
from msgspec.structs import astuple

from turnpost.messages import ConversationKey
from turnpost.store.database import Database
from turnpost.store.rows import ConversationRow, MeterRow, UsageRow
from turnpost.store.sql import Query, Row

type Reads = Iterable[tuple[type[Row], str]]
type Known = dict[type[Row], dict[str, Any]]
"""Rows by their key, with None for one that does not exist."""

_READ_BY_EVERY_TURN = (ConversationRow, MeterRow, UsageRow)
_MOST_KNOWN = 5000

to_json = msgspec.json.Encoder().encode


class Transaction:
    """Rows are read once and written at the end, so a group costs few statements."""

    def __init__(self, database: Database, known: Known | None = None) -> None:
        self.database = database
        self.now = time.time()
        self.assigned: list[ConversationKey] = []
        """The conversations that got a holder."""
        self.before_commit: list[Callable[[Transaction], Awaitable[None]]] = []
        self.after_commit: list[Callable[[], object]] = []
        self.erased_text = False
        self._read: Known = defaultdict(dict, known or {})
        self._written: defaultdict[type[Row], dict[Any, Any]] = defaultdict(dict)

    async def get[R: Row](self, table: type[R], key: str) -> R | None:
        """The row with this key, in a table whose key is one column."""
        written = self._written[table]
        rows = written if key in written else self._read[table]
        if key not in rows:
            await self.prefetch([(table, key)])
        row: R | None = rows[key]
        return row

    async def prefetch(self, reads: Reads) -> None:
        wanted = defaultdict(list)
        for table, key in reads:
            if key not in (read := self._read[table]):
                read[key] = None
                wanted[table].append(key)
        for table, keys in wanted.items():
            sql, read = self.database.statements(table).get, self._read[table]
            for values in await self.database.execute(sql, [to_json(keys).decode()]):
                read[values[0]] = table(*values)

    def put(self, row: Row) -> None:
        self._written[type(row)][row.primary_key(row)] = row

    def delete(self, table: type[Row], key: object) -> None:
        self._written[table][key] = None

    def unflushed[R: Row](self, table: type[R], key: object) -> R | None:
        """The row, if this transaction has just put it."""
        return self._written[table].get(key)

    async def select[R: Row](self, table: type[R], query: Query, /, **values: Any) -> list[R]:
        return [table(*row) for row in await self.fetch(query, **values)]

    async def fetch(self, query: Query, /, **values: Any) -> list[Any]:
        await self._flush(query.row)
        return await self.database.execute(*query.bind(self.database.dialect, values))

    async def change(self, query: Query, /, **values: Any) -> list[Any]:
        rows = await self.fetch(query, **values)
        self._read.pop(query.row, None)
        return rows

    async def finish(self) -> None:
        for hook in self.before_commit:
            await hook(self)
        for table in list(self._written):
            await self._flush(table)

    def known(self) -> Known:
        """What the next transaction need not read again, unless another process writes first."""
        read = self._read
        return {each: read[each] for each in _READ_BY_EVERY_TURN if len(read[each]) <= _MOST_KNOWN}

    async def _flush(self, table: type[Row]) -> None:
        if not (written := self._written.pop(table, None)):
            return
        if len(table.table.primary_key) == 1:
            self._read[table] |= written
        statements = self.database.statements(table)
        if rows := [astuple(row) for row in written.values() if row is not None]:
            await self.database.execute_many(statements.put, rows)
        if len(rows) < len(written):
            keys = [key for key, row in written.items() if row is None]
            await self.database.execute_many(
                statements.delete, [key if isinstance(key, tuple) else (key,) for key in keys]
            )


def storable(text: str) -> str:
    """Without what UTF-8 or PostgreSQL cannot hold: lone surrogates and NUL."""
    try:
        text.encode()
    except UnicodeEncodeError:
        text = text.encode(errors="replace").decode()
    return text.replace("\0", "")
