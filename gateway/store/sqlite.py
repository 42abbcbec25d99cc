"""SQLite. Statements run on the event loop, where they take microseconds; commits in a thread."""

import asyncio
import sqlite3
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from filelock import FileLock, Timeout
from sqlalchemy.dialects import sqlite

from turnpost.store.database import Database, StoreError

_LOCK_SECONDS = 2.5  # under the 3 s that Slack waits for an acknowledgement
_PRAGMAS = (
    "journal_mode = WAL",
    "synchronous = FULL",
    "secure_delete = ON",
    "cache_size = -6000",  # KiB
    "wal_autocheckpoint = 10000",  # pages; a checkpoint holds up every write
    "busy_timeout = 0",
)


class Sqlite(Database):
    dialect = sqlite.dialect()

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.path, self.label = path, str(path)
        self.engine = sa.create_engine(sa.URL.create("sqlite", database=str(path)))
        self._thread = ThreadPoolExecutor(1, "turnpost-commit")
        self._connection: sqlite3.Connection | None = None
        self._version: object = None

    @contextmanager
    def explaining(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, sa.exc.DBAPIError) as error:
            cause = getattr(error, "orig", error)
            if type(cause) not in (sqlite3.OperationalError, sqlite3.DatabaseError):
                raise
            raise StoreError(f"cannot use the database {self.label}: {cause}") from None

    @contextmanager
    def reserved(self) -> Iterator[None]:
        self._create()
        try:
            held = FileLock(f"{self.path.resolve()}.lock", blocking=False).acquire()
        except Timeout:
            raise StoreError(
                f"another turnpost is serving from {self.label}; stop it first, since only "
                "PostgreSQL can be shared"
            ) from None
        except OSError as error:
            raise StoreError(f"cannot lock the database {self.label}: {error.strerror}") from None
        with held:
            yield

    @contextmanager
    def migrating(self) -> Iterator[sa.Connection]:
        self._create()
        with self.engine.connect() as connection:
            # Left to itself the driver would commit each change of the schema singly.
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
            connection.commit()

    async def begin(self) -> bool:
        deadline = time.monotonic() + _LOCK_SECONDS
        while True:
            try:
                self._connected().execute("BEGIN IMMEDIATE")
                break
            except sqlite3.OperationalError as error:
                busy = error.sqlite_errorname.startswith("SQLITE_BUSY")
                if not busy or time.monotonic() > deadline:
                    raise
            await asyncio.sleep(0.005)
        earlier, self._version = self._version, await self.execute("PRAGMA data_version", ())
        return self._version == earlier

    async def execute(self, sql: str, values: Sequence[Any]) -> list[Any]:
        return self._connected().execute(sql, values).fetchall()

    async def execute_many(self, sql: str, rows: Sequence[Sequence[Any]]) -> None:
        self._connected().executemany(sql, rows)

    async def commit(self) -> None:
        await asyncio.get_running_loop().run_in_executor(self._thread, self._connected().commit)

    async def rollback(self) -> None:
        if self._connection:
            with suppress(sqlite3.Error):
                self._connection.rollback()

    async def scrub(self) -> bool:
        checkpoint = await asyncio.get_running_loop().run_in_executor(
            self._thread, self._connected().execute, "PRAGMA wal_checkpoint(TRUNCATE)"
        )
        blocked_by_reader, *_ = checkpoint.fetchone()
        return not blocked_by_reader

    async def close(self) -> None:
        self._thread.shutdown()
        self.engine.dispose()
        if self._connection:
            self._connection.close()

    def _create(self) -> None:
        try:
            if not self.path.exists():
                self.path.parent.mkdir(parents=True, exist_ok=True)
                self.path.touch(0o600)
        except OSError as error:
            raise StoreError(f"cannot create the database {self.label}: {error.strerror}") from None

    def _connected(self) -> sqlite3.Connection:
        if self._connection is None:
            connection = sqlite3.connect(self.path, isolation_level=None, check_same_thread=False)
            for pragma in _PRAGMAS:
                connection.execute(f"PRAGMA {pragma}")
            self._connection = connection
        return self._connection

    def _insert(self, table: sa.Table) -> Any:
        return sqlite.insert(table)

    def _among(self, column: sa.Column[Any]) -> sa.ColumnElement[bool]:
        keys = sa.func.json_each(sa.bindparam("keys")).table_valued("value")
        return column.in_(sa.select(keys.c.value))
