"""Erases one person's text, and the replies to them, while gateways carry on."""

import asyncio
from collections.abc import Sequence
from typing import Any

import msgspec
import sqlalchemy as sa

from turnpost.messages import ConversationKey, Json, platform_of
from turnpost.store.conversation import Conversation
from turnpost.store.database import StoreError
from turnpost.store.people import pairing_of
from turnpost.store.reports import names, read_rows
from turnpost.store.rows import (
    CallRow,
    ConversationRow,
    HistoryRow,
    IgnoredRow,
    InboxRow,
    Note,
    OutboxRow,
    RunRow,
    TurnRow,
)
from turnpost.store.runs import decided_in, end_run
from turnpost.store.sql import Query, Row, matching
from turnpost.store.transaction import Transaction, to_json
from turnpost.store.upkeep import in_batches
from turnpost.store.writer import Store

_ERASED_TOGETHER = 10
_SCRUB_TRIES, _SCRUB_PAUSE = 100, 0.05

_RUNS = Query(RunRow, RunRow.table.select().where(matching(RunRow, "conversation")))


class Erasure:
    def __init__(self, store: Store, person: str) -> None:
        self._store, self._person = store, person
        self._delete_events = self._deletion(InboxRow, "seq", "ref")
        self._delete_parts = self._deletion(OutboxRow, "state")
        self._delete_rest = [self._deletion(each) for each in (HistoryRow, TurnRow, IgnoredRow)]

    async def conversations(self) -> list[ConversationKey]:
        """Those that hold something of theirs."""
        tables = (HistoryRow, InboxRow, OutboxRow, TurnRow, RunRow, IgnoredRow)
        theirs = (sa.select(each.table.c.conversation).where(self._theirs(each)) for each in tables)
        found = {key for (key,) in await self._store.read(sa.union(*theirs))}
        # A run keeps its own copy of the history, which may have outlived the original.
        for run in read_rows(self._store.database, RunRow, RunRow.table.select()):
            history = msgspec.json.decode(run.start)["history"]
            if self._without_theirs(run.conversation, history) != history:
                found.add(run.conversation)
        return sorted(found)

    async def calls(self) -> int:
        """How many calls of theirs in the audit trail still have arguments."""
        counting = sa.select(sa.func.count()).where(self._calls_with_arguments())
        [(count,)] = await self._store.read(counting)
        return int(count)

    async def carry_out(self, *, arguments: bool) -> None:
        """Each conversation is erased in one commit, so running it again completes it."""

        async def erase(transaction: Transaction, keys: Sequence[ConversationKey]) -> None:
            for key in keys:
                await self._erase_in(transaction, key)

        await in_batches(self._store, await self.conversations(), erase, _ERASED_TOGETHER)
        await self._blank(Note, pairing_of(self._person), value="")
        if arguments:
            await self._blank(CallRow, self._calls_with_arguments(), arguments="null")
        await self._scrub()

    async def _erase_in(self, transaction: Transaction, key: ConversationKey) -> None:
        for deletion in self._delete_rest:
            await transaction.change(deletion, conversation=key)
        await self._erase_runs(transaction, key)
        if row := await transaction.get(ConversationRow, key):
            await self._erase_work(Conversation(transaction, row))
            row.epoch += 1
            # As after `/clear`, so that the platform's own copy of the thread is not read back.
            row.caught_up_at = row.cleared_at = transaction.now

    async def _erase_runs(self, transaction: Transaction, key: ConversationKey) -> None:
        for run in await transaction.select(RunRow, _RUNS, conversation=key):
            if self._is(run.person):
                await end_run(transaction, run.id)
                continue
            # Somebody else's run keeps its journal, or its tools would run a second time.
            start = msgspec.json.decode(run.start)
            history = self._without_theirs(key, start["history"])
            run.start = to_json(start | {"history": history, "background": None})
            transaction.put(run)

    async def _erase_work(self, conversation: Conversation) -> None:
        transaction, row = conversation.transaction, conversation.row
        events = dict(await transaction.change(self._delete_events, conversation=row.key))
        parts = await transaction.change(self._delete_parts, conversation=row.key)
        unsent = sum(state != "failed" for (state,) in parts)
        row.queued -= len(events)
        row.unsent -= unsent
        # A turn under way has their text in memory, whoever it is for, so it starts again.
        if row.claimed_seq or unsent or not row.holder:
            if row.claimed_seq and row.holder:
                row.attempts = max(row.attempts - 1, 0)
            conversation.release(transaction.now if row.queued or row.unsent else None)
        if ref := events.get(row.claimed_seq):
            conversation.forget_attempts()
            # If that event approved a call, no other turn would carry it out.
            if call := await decided_in(transaction, row.key, ref):
                await end_run(transaction, call.run)

    def _without_theirs(self, key: ConversationKey, history: list[Json]) -> list[Json]:
        kept, theirs = [], False
        for message in history:
            if message["role"] == "user":  # a reply goes with the message before it
                sender = message.get("sender", {}).get("id")
                theirs = self._is(f"{platform_of(key)}:{sender}")
            if not theirs:
                kept.append(message)
        return kept

    async def _blank(self, table: type[Row], rows: sa.ColumnElement[bool], **blanks: Any) -> None:
        update = Query(table, table.table.update().where(rows).values(blanks))
        await self._store.write(lambda transaction: transaction.change(update))

    async def _scrub(self) -> None:
        database = self._store.database
        for _ in range(_SCRUB_TRIES):
            with database.explaining():
                if await database.scrub():
                    return
            await asyncio.sleep(_SCRUB_PAUSE)
        raise StoreError(
            f"the rows are deleted, but a program that is reading {database.label} keeps copies "
            "in its write-ahead log; close it and run this again"
        )

    def _deletion(self, table: type[Row], *returned: str) -> Query:
        delete = table.table.delete().where(matching(table, "conversation"), self._theirs(table))
        return Query(table, delete.returning(*table.table.c[returned]) if returned else delete)

    def _calls_with_arguments(self) -> sa.ColumnElement[bool]:
        return self._theirs(CallRow) & (CallRow.table.c.arguments != "null")

    def _theirs(self, table: type[Row]) -> sa.ColumnElement[bool]:
        return names(table.table.c.person, self._person)

    def _is(self, person: str) -> bool:
        return person.lower() == self._person.lower()
