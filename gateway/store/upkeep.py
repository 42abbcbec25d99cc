"""Deletes what has outlived its time. Scans run in a thread, and deletions in small batches."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from itertools import batched, groupby
from operator import attrgetter
from typing import Any

import sqlalchemy as sa

from turnpost.store.meters import DAY
from turnpost.store.rows import (
    CallRow,
    ConversationRow,
    HistoryRow,
    IgnoredRow,
    MeterRow,
    OutboxRow,
    Receipt,
    RunRow,
    TurnRow,
)
from turnpost.store.runs import end_run
from turnpost.store.sql import Query, Row, matching
from turnpost.store.transaction import Transaction
from turnpost.store.writer import Store

RECEIPT_DAYS = 30
"""How long the key that drops repeats outlives the text."""
_LATE_ANSWER = 300  # an answer given in time may still be in the queue
_SCANNED, _BATCH = 20_000, 100
_REST_SECONDS = 0.01  # longer than another process waits between tries for SQLite's lock

type Keys = Sequence[sa.Row[Any]]
type Sweep = Callable[[Transaction, Keys], Awaitable[None]]
"""The rows may have changed since the scan found them, so it checks again what matters."""

_calls, _conversations, _runs = CallRow.table.c, ConversationRow.table.c, RunRow.table.c
_history, _outbox = HistoryRow.table.c, OutboxRow.table.c
_DELETE_MESSAGES = Query(
    HistoryRow,
    HistoryRow.table.delete().where(
        matching(HistoryRow, "conversation"),
        _history.position.between(sa.bindparam("first"), sa.bindparam("last")),
        _history.at < sa.bindparam("before"),
    ),
)
_DELETE_FAILED_PART = Query(
    OutboxRow,
    OutboxRow.table.delete().where(
        matching(OutboxRow, "conversation", "seq", "piece"), _outbox.state == "failed"
    ),
)
_UNFINISHED_RUN = sa.or_(
    sa.exists().where(_calls.run == _runs.id, _calls.state == "waiting"),
    sa.exists().where(_conversations.key == _runs.conversation, _conversations.queued > 0),
)
_EMPTY_CONVERSATION = sa.and_(
    _conversations.queued + _conversations.unsent == 0,
    _conversations.holder.is_(None),
    # Its row is all that keeps a cleared thread from being read again.
    _conversations.cleared_at == 0,
    *(
        ~sa.exists().where(each.table.c.conversation == _conversations.key)
        for each in (HistoryRow, OutboxRow, RunRow, TurnRow)
    ),
)


async def expire_approvals(store: Store) -> None:
    overdue = (_calls.state == "waiting") & (_calls.expires_at < time.time() - _LATE_ANSWER)
    if await sweep(store, CallRow, _calls.run.in_(sa.select(_runs.id)) & overdue, _expire):
        await store.write(_scrub)


async def enforce_retention(store: Store, days: int) -> None:
    """Leaves the audit trail, usage counts and unfinished work."""
    now = time.time()
    before = now - days * DAY

    await sweep(store, MeterRow, MeterRow.table.c.at < now - DAY, _drop_idle_meters)
    await sweep(store, IgnoredRow, IgnoredRow.table.c.at < now - RECEIPT_DAYS * DAY)
    if not days:
        return
    failed = _outbox.state == "failed"
    with_text = [
        await sweep(store, HistoryRow, _history.at < before, partial(_drop_messages, before)),
        await sweep(store, OutboxRow, (_outbox.at < before) & failed, _drop_failed_parts),
        await sweep(store, RunRow, (_runs.at < before) & ~_UNFINISHED_RUN, _drop_runs),
        await sweep(store, TurnRow, TurnRow.table.c.at < before),
    ]
    if any(with_text):
        await store.write(_scrub)  # once, since every turn waits for it
    await sweep(store, Receipt, Receipt.table.c.at < before - RECEIPT_DAYS * DAY)
    idle = (_conversations.active_at < before) & _EMPTY_CONVERSATION
    await sweep(store, ConversationRow, idle, partial(_drop_conversations, before))


async def sweep(
    store: Store, table: type[Row], condition: sa.ColumnElement[bool], change: Sweep | None = None
) -> int:
    """Delete the rows that match, or hand their keys to `change`. Returns their number."""

    async def delete(transaction: Transaction, keys: Keys) -> None:
        for key in keys:
            transaction.delete(table, tuple(key) if len(key) > 1 else key[0])

    key = table.table.primary_key.columns
    scan = sa.select(*key).where(condition).order_by(*key).limit(_SCANNED)
    count, found = 0, await store.read(scan)
    while found:
        await in_batches(store, found, change or delete)
        count += len(found)
        if len(found) < _SCANNED:
            break
        found = await store.read(scan.where(sa.tuple_(*key) > tuple(found[-1])))
    return count


async def in_batches[T](
    store: Store,
    items: Sequence[T],
    change: Callable[[Transaction, Sequence[T]], Awaitable[None]],
    size: int = _BATCH,
) -> None:
    """One commit for each batch, with a rest between them in which turns have the database."""

    def commit(batch: Sequence[T]) -> Awaitable[None]:
        return store.write(lambda transaction: change(transaction, batch))

    for number, batch in enumerate(batched(items, size, strict=False)):
        if number:
            await asyncio.sleep(_REST_SECONDS)
        await commit(batch)


async def _scrub(transaction: Transaction) -> None:
    transaction.erased_text = True


async def _expire(transaction: Transaction, keys: Keys) -> None:
    for key in keys:
        if (call := await transaction.get(CallRow, key.id)) and call.state == "waiting":
            call.state = "expired"
            transaction.put(call)
            await end_run(transaction, call.run)


async def _drop_messages(before: float, transaction: Transaction, keys: Keys) -> None:
    await transaction.prefetch((ConversationRow, key.conversation) for key in keys)
    for conversation, group in groupby(keys, attrgetter("conversation")):
        positions = [key.position for key in group]
        # By age again, since after a `/clear` new messages take the same positions.
        await transaction.change(
            _DELETE_MESSAGES,
            conversation=conversation,
            first=positions[0],
            last=positions[-1],
            before=before,
        )
        if row := await transaction.get(ConversationRow, conversation):
            row.epoch += 1
            transaction.put(row)


async def _drop_failed_parts(transaction: Transaction, keys: Keys) -> None:
    for key in keys:
        await transaction.change(_DELETE_FAILED_PART, **key._asdict())


async def _drop_runs(transaction: Transaction, keys: Keys) -> None:
    for key in keys:
        if run := await transaction.get(RunRow, key.id):
            conversation = await transaction.get(ConversationRow, run.conversation)
            if not (conversation and conversation.queued):
                await end_run(transaction, run.id)


async def _drop_conversations(before: float, transaction: Transaction, keys: Keys) -> None:
    await transaction.prefetch((ConversationRow, key.key) for key in keys)
    for key in keys:
        if (row := await transaction.get(ConversationRow, key.key)) and row.active_at < before:
            transaction.delete(ConversationRow, row.key)


async def _drop_idle_meters(transaction: Transaction, keys: Keys) -> None:
    await transaction.prefetch((MeterRow, key.key) for key in keys)
    for key in keys:
        meter = await transaction.get(MeterRow, key.key)
        if meter and meter.at < transaction.now - DAY:
            transaction.delete(MeterRow, key.key)
