"""The changes that can be made to one conversation."""

import os
import random
import time
from collections.abc import Sequence
from enum import StrEnum
from typing import Self

import sqlalchemy as sa

from turnpost.messages import ConversationKey, Event, Json, PostId
from turnpost.store import runs
from turnpost.store.rows import ConversationRow, HistoryRow, InboxRow, OutboxRow, TurnRow
from turnpost.store.sql import Query, Row, matching
from turnpost.store.transaction import Transaction, to_json

# Ids must differ, but need not be secret. The system's source would cost a system call for each.
_random = random.Random()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_random.seed)


class Kind(StrEnum):
    """How an event is taken. Only messages fold."""

    MESSAGE = "message"
    ANSWER = "answer"
    COMMAND = "command"
    INTERRUPT = "interrupt"
    """`/stop` or `/clear`, which no limit delays."""
    PROMPT = "prompt"
    """The operator has an agent speak first."""
    POST = "post"
    """The operator has the bot post this very text."""


def new_id(digits: int = 12) -> str:
    return _random.randbytes(digits // 2).hex()


def _delete_from(row: type[Row]) -> Query:
    return Query(row, row.table.delete().where(matching(row, "conversation")))


_inbox, _history = InboxRow.table.c, HistoryRow.table.c
_DELETE = {row: _delete_from(row) for row in (HistoryRow, OutboxRow, TurnRow)}
_QUEUED = Query(
    InboxRow,
    sa.select(*_inbox["seq", "ref", "kind", "person"]).where(matching(InboxRow, "conversation")),
)
_MOVE_HISTORY = Query(
    HistoryRow,
    HistoryRow.table.update()
    .where(_history.conversation == sa.bindparam("source"))
    .values(
        conversation=sa.bindparam("target"), position=_history.position + sa.bindparam("shift")
    ),
)


class Conversation:
    """A conversation, open in a transaction. Its row is written back at the commit."""

    def __init__(self, transaction: Transaction, row: ConversationRow) -> None:
        self.transaction, self.row, self.key = transaction, row, row.key
        transaction.put(row)

    @classmethod
    async def open(cls, transaction: Transaction, key: ConversationKey) -> Self:
        if not (row := await transaction.get(ConversationRow, key)):
            # The clock gives numbers that no deleted conversation of the same key had.
            start = time.time_ns()
            row = ConversationRow(key, start, transaction.now, lease=start)
        return cls(transaction, row)

    @classmethod
    async def under_lease(cls, transaction: Transaction, claimed: ConversationRow) -> Self | None:
        """None if the step that was claimed with this row has been revoked or taken over."""
        row = await transaction.get(ConversationRow, claimed.key)
        return cls(transaction, row) if row and row.lease == claimed.lease else None

    def enqueue(self, event: Event, kind: Kind, stopped: int = 0) -> None:
        row, now = self.row, self.transaction.now
        row.last_seq += 1
        row.queued += 1
        row.active_at = now
        self.transaction.put(
            InboxRow(
                row.key, row.last_seq, new_id(), kind, event.requester, now, to_json(event), stopped
            )
        )
        self.wake()

    def dequeue(self, seqs: Sequence[int]) -> None:
        for seq in seqs:
            self.transaction.delete(InboxRow, (self.key, seq))
        self.row.queued -= len(seqs)

    def post(
        self,
        contents: Sequence[bytes],
        person: str,
        origin: Json,
        replaces: PostId | None,
        approval: str | None,
    ) -> None:
        """Queue a reply's parts. The first takes the place of `replaces`."""
        row, notes = self.row, to_json(origin)
        for position, content in enumerate(contents):
            row.last_seq += 1
            row.unsent += 1
            self.transaction.put(
                OutboxRow(
                    conversation=row.key,
                    seq=row.last_seq,
                    piece=0,
                    id=new_id(24),
                    person=person,
                    at=self.transaction.now,
                    content=content,
                    origin=notes,
                    position=position,
                    replaces=None if position else replaces,
                    approval=approval,
                )
            )

    def wake(self) -> None:
        """Ask for a holder, unless it has one or is waiting for its time."""
        if self.row.holder is None and self.row.due_at is None:
            self.row.due_at = self.transaction.now

    def release(self, due_at: float | None) -> None:
        """Give up the hold. Whatever step still runs can write nothing more."""
        self.row.lease += 1
        self.row.holder, self.row.due_at = None, due_at

    def forget_attempts(self) -> None:
        self.row.attempts = self.row.claimed_seq = 0

    async def stop(self, person: str | None) -> int:
        """Drop one person's requests and approvals, or everybody's. Returns their number."""
        transaction, dropped = self.transaction, []
        for seq, ref, kind, sender in await transaction.fetch(_QUEUED, conversation=self.key):
            owners = [None, sender]
            if seq == self.row.claimed_seq and (
                call := await runs.decided_in(transaction, self.key, ref)
            ):
                owners.append(call.person)  # somebody else's `yes` is running their request
            if person in owners and kind not in (Kind.INTERRUPT, Kind.POST):
                dropped.append(seq)
        self.dequeue(dropped)
        if self.row.claimed_seq in dropped:
            self.forget_attempts()
            self.release(self.transaction.now)
        elif self.row.holder is None:
            self.row.due_at = self.transaction.now
        # At once, since somebody else's `yes` may be queued in front of the `/stop`.
        return len(dropped) + await runs.cancel_approvals(transaction, self.key, person)

    async def end_runs(self, person: str | None) -> None:
        for run in await runs.stoppable(self.transaction, self.key, person):
            await runs.end_run(self.transaction, run)

    async def drop_parts(self) -> None:
        if self.row.unsent:
            self.release(self.transaction.now)
        await self.transaction.change(_DELETE[OutboxRow], conversation=self.key)
        self.row.unsent, self.row.not_before = 0, 0

    async def drop_history(self) -> None:
        await self.transaction.change(_DELETE[HistoryRow], conversation=self.key)
        self.row.epoch += 1
        self.row.messages = 0

    async def inherit(self, earlier: Conversation) -> None:
        """Put another conversation's history in front of this one's."""
        move = self.transaction.change
        await move(_MOVE_HISTORY, source=self.key, target=earlier.key, shift=earlier.row.messages)
        await move(_MOVE_HISTORY, source=earlier.key, target=self.key, shift=0)
        self.row.messages += earlier.row.messages
        self.row.epoch += 1
        await earlier.drop_history()

    async def erase(self) -> None:
        """Erase all text but that of the queued events."""
        await self.drop_history()
        await self.drop_parts()
        await self.end_runs(None)
        await self.transaction.change(_DELETE[TurnRow], conversation=self.key)
        self.row.caught_up_at = self.row.cleared_at = self.transaction.now
        self.transaction.erased_text = True
