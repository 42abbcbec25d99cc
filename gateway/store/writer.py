"""Group commit: whatever queues up during one commit goes into the next."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from itertools import chain
from typing import Any, Self

import msgspec
import sqlalchemy as sa

from turnpost.logs import log
from turnpost.store.database import Database, StoreError
from turnpost.store.schema import migrate
from turnpost.store.transaction import Known, Reads, Transaction

_LARGEST_GROUP = 256

type Change[T] = Callable[[Transaction], Awaitable[T]]
"""May run twice, so it changes nothing outside the transaction. It waits for nothing else."""


class _Write(msgspec.Struct):
    change: Change[Any]
    reads: Reads
    done: asyncio.Future[Any]


class Store:
    def __init__(self, database: Database) -> None:
        self.database = database
        self.on_rollback: list[Callable[[], None]] = []
        self.healthy = True
        """False from a failure of the database until the next commit."""
        self._queue: list[_Write] = []
        self._writer: asyncio.Task[None] | None = None
        self._known: Known = {}
        self._scrub_due = False

    async def __aenter__(self) -> Self:
        try:
            await asyncio.to_thread(migrate, self.database)
        except BaseException:
            await self.database.close()
            raise
        # The last run may have ended between erasing text and scrubbing it.
        self._scrub_due = True
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._writer:
            await asyncio.shield(self._writer)  # some writes are awaited by nobody
        await self.database.close()

    def write[T](self, change: Change[T], reads: Reads = ()) -> asyncio.Future[T]:
        """Resolves once the change is durable. Changes apply in the order of the calls.

        `reads` names rows that it will `get`, so that the group fetches them together.
        """
        loop = asyncio.get_running_loop()
        done = loop.create_future()
        self._queue.append(_Write(change, reads, done))
        self._writer = self._writer or loop.create_task(self._drain())
        return done

    def try_to_write(self, change: Change[object]) -> None:
        """For a change that is worth no wait, and that may be lost."""
        self.write(change).add_done_callback(lambda done: done.exception())

    async def insist[T](self, change: Change[T], reads: Reads = ()) -> T:
        """Write, waiting out a database that is locked, full or away."""
        while True:
            try:
                return await self.write(change, reads)
            except StoreError:
                await asyncio.sleep(0.5)

    async def read(self, statement: sa.Executable) -> Sequence[Any]:
        """Run a report in a thread, where it holds up no turn."""

        def fetch() -> Sequence[sa.Row[Any]]:
            with self.database.explaining(), self.database.engine.connect() as connection:
                return connection.execute(statement).all()

        return await asyncio.to_thread(fetch)

    async def _drain(self) -> None:
        try:
            while self._queue:
                # Work that is ready may add its writes. Waiting any longer would draw all turns
                # into one group, and leave the loop idle during its commit.
                await asyncio.sleep(0)
                group, self._queue = self._queue[:_LARGEST_GROUP], self._queue[_LARGEST_GROUP:]
                await self._commit(group)
        finally:
            self._writer = None

    async def _commit(self, group: list[_Write]) -> None:
        try:
            with self.database.explaining():
                undisturbed = await self.database.begin()
                transaction = Transaction(self.database, self._known if undisturbed else None)
                await transaction.prefetch(chain(*[write.reads for write in group]))
                results = [await write.change(transaction) for write in group]
                await transaction.finish()
                await self.database.commit()
        except Exception as error:
            await self._recover(group, error)
            return
        self.healthy, self._known = True, transaction.known()
        if self._scrub_due or transaction.erased_text:
            await self._scrub()
        for hook in transaction.after_commit:
            hook()
        for write, result in zip(group, results, strict=True):
            if not write.done.cancelled():
                write.done.set_result(result)

    async def _recover(self, group: list[_Write], error: Exception) -> None:
        await self.database.rollback()
        self._known = {}
        for hook in self.on_rollback:
            hook()
        if isinstance(error, StoreError):
            if self.healthy:
                log.error("store unavailable", error=error)
            self.healthy = False
        elif len(group) > 1:
            # One bad write must not spoil the others.
            for write in group:
                await self._commit([write])
            return
        for write in group:
            if not write.done.cancelled():
                write.done.set_exception(error)

    async def _scrub(self) -> None:
        try:
            with self.database.explaining():
                self._scrub_due = not await self.database.scrub()
        except StoreError:
            self._scrub_due = True
