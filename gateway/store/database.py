"""What the store needs of SQLite and PostgreSQL."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any, NamedTuple

import sqlalchemy as sa

from turnpost.logs import Explained
from turnpost.store.sql import Row, matching


class StoreError(Explained):
    """The database is unreachable, locked, full or damaged. Nothing was written."""


class RowStatements(NamedTuple):
    get: str
    """Takes a JSON list of keys."""
    put: str
    delete: str


class Database(ABC):
    """One connection that writes, and an engine for reads that can take their time."""

    dialect: sa.Dialect
    engine: sa.Engine
    label: str
    """Names it in messages, without its password."""

    def __init__(self) -> None:
        self.statements = cache(self._compile)

    @abstractmethod
    def explaining(self) -> AbstractContextManager[None]:
        """Turns the driver's errors about the database itself into `StoreError`."""

    @abstractmethod
    def migrating(self) -> AbstractContextManager[sa.Connection]:
        """A connection on which no other process migrates at the same time."""

    def reserved(self) -> AbstractContextManager[None]:
        """Keeps other gateways out, if they cannot share it. Raises `StoreError` if one is in."""
        return nullcontext()

    @abstractmethod
    async def begin(self) -> bool:
        """Exclude all other writers. True if it is certain that none wrote since last time."""

    @abstractmethod
    async def execute(self, sql: str, values: Sequence[Any]) -> list[Any]: ...

    @abstractmethod
    async def execute_many(self, sql: str, rows: Sequence[Sequence[Any]]) -> None: ...

    @abstractmethod
    async def commit(self) -> None: ...

    @abstractmethod
    async def rollback(self) -> None: ...

    async def scrub(self) -> bool:
        """Remove the last copies of deleted text. False if that must be tried again later."""
        return True

    @abstractmethod
    async def close(self) -> None: ...

    @abstractmethod
    def _insert(self, table: sa.Table) -> Any:
        """The dialect's own `insert`, which has `on_conflict_do_update`."""

    @abstractmethod
    def _among(self, column: sa.Column[Any]) -> sa.ColumnElement[bool]:
        """The column is in the JSON list given as the only parameter."""

    def _compile(self, row: type[Row]) -> RowStatements:
        table, key = row.table, list(row.table.primary_key)
        insert = self._insert(table)
        changes = {c.name: insert.excluded[c.name] for c in table.c if not c.primary_key}
        statements = (
            table.select().where(self._among(key[0])),
            insert.on_conflict_do_update(index_elements=key, set_=changes),
            table.delete().where(matching(row, *(column.name for column in key))),
        )
        return RowStatements(*(str(each.compile(dialect=self.dialect)) for each in statements))
