"""PostgreSQL. Replicas take turns to commit their groups, so every change sees all before it."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import psycopg
import sqlalchemy as sa
from psycopg.adapt import Dumper
from sqlalchemy.dialects import postgresql

from turnpost.store.database import Database, StoreError

_WRITE_LOCK, _MIGRATION_LOCK = 0x7475726E01, 0x7475726E02
_SESSION = """
    SET lock_timeout = '10s';
    -- A frozen replica must not keep the write lock.
    SET idle_in_transaction_session_timeout = '8s';
    -- A plan that was prepared while a table was small would go on scanning it.
    SET enable_seqscan = off;
    SET jit = off;
"""
CONNECTION_OPTIONS: dict[str, Any] = {
    "connect_timeout": 5,
    "tcp_user_timeout": 15_000,
    "client_encoding": "UTF8",
}


class _Utf8Dumper(Dumper):
    """No column is binary, so bytes are `JsonText`."""

    format = psycopg.pq.Format.BINARY
    oid = psycopg.postgres.types["text"].oid

    def dump(self, obj: bytes) -> bytes:
        return obj


class Postgres(Database):
    dialect = postgresql.psycopg.dialect(paramstyle="format")  # type: ignore[no-untyped-call]
    connection: psycopg.AsyncConnection[Any]

    def __init__(self, url: sa.URL) -> None:
        super().__init__()
        url = url.set(drivername="postgresql")
        self.label = url.set(query={}).render_as_string()
        self.conninfo = url.render_as_string(hide_password=False)
        self.engine = sa.create_engine(
            url.set(drivername="postgresql+psycopg"),
            pool_pre_ping=True,
            pool_size=1,
            connect_args=CONNECTION_OPTIONS,
        )
        self._open = False

    @contextmanager
    def explaining(self) -> Iterator[None]:
        try:
            yield
        except (psycopg.Error, sa.exc.DBAPIError) as error:
            cause = getattr(error, "orig", error)
            unusable = psycopg.OperationalError | psycopg.InterfaceError | psycopg.InternalError
            if not isinstance(cause, unusable | psycopg.errors.InsufficientPrivilege):
                raise
            reason = str(cause).partition("\n")[0]
            raise StoreError(f"cannot use the database {self.label}: {reason}") from None

    @contextmanager
    def migrating(self) -> Iterator[sa.Connection]:
        with self.engine.connect() as connection:
            # Some revisions wait for every open transaction, that of a blocked replica included.
            while not connection.scalar(sa.select(sa.func.pg_try_advisory_lock(_MIGRATION_LOCK))):
                connection.commit()
                time.sleep(0.1)
            try:
                yield connection
                connection.commit()
            finally:
                connection.invalidate()  # closing it frees the lock

    async def begin(self) -> bool:
        statement = f"BEGIN; SELECT pg_advisory_xact_lock({_WRITE_LOCK})"
        if self._open:
            try:
                await self.connection.execute(statement)
                return False
            except psycopg.OperationalError:
                await self.rollback()  # the server may have restarted since the last commit
        self.connection = await psycopg.AsyncConnection.connect(
            self.conninfo, autocommit=True, prepare_threshold=1, **CONNECTION_OPTIONS
        )
        self._open = True
        self.connection.adapters.register_dumper(bytes, _Utf8Dumper)
        await self.connection.execute(_SESSION)
        await self.connection.execute(statement)
        return False

    async def execute(self, sql: str, values: Sequence[Any]) -> list[Any]:
        cursor = await self.connection.execute(sql, values)
        return await cursor.fetchall() if cursor.rownumber is not None else []

    async def execute_many(self, sql: str, rows: Sequence[Sequence[Any]]) -> None:
        await self.connection.cursor().executemany(sql, rows)

    async def commit(self) -> None:
        await self.connection.commit()

    async def rollback(self) -> None:
        if self._open:
            self._open = False
            await self.connection.close()

    async def close(self) -> None:
        await self.rollback()
        self.engine.dispose()

    def _insert(self, table: sa.Table) -> Any:
        return postgresql.insert(table)

    def _among(self, column: sa.Column[Any]) -> sa.ColumnElement[bool]:
        keys = sa.func.json_array_elements_text(sa.cast(sa.bindparam("keys"), postgresql.JSON))
        return column == sa.any_(sa.func.array(sa.select(keys).scalar_subquery()))
