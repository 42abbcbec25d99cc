"""Deletes what has outlived its time. Scans run in a thread, and deletions in small batches."""

import time
from collections.abc import Awaitable, Callable
from itertools import batched
from typing import Any

import sqlalchemy as sa

from turnpost.store.conversation import end_run
from turnpost.store.meters import DAY
from turnpost.store.rows import (
    CallRow,
    ConversationRow,
    HistoryRow,
    IgnoredRow,
    MeterRow,
    Receipt,
    RunRow,
    TurnRow,
)
from turnpost.store.sql import Row
from turnpost.store.transaction import Transaction
from turnpost.store.writer import Store

RECEIPT_DAYS = 30
"""How long the key that drops repeats outlives the text."""
_LATE_ANSWER = 300  # an answer given in time may still be in the queue
_SCANNED, _BATCH = 20_000, 200

type Remove = Callable[[Transaction, sa.Row[Any]], Awaitable[None]]


async def expire_approvals(store: Store) -> None:
    async def expire(transaction: Transaction, key: sa.Row[Any]) -> None:
        if (call := await transaction.get(CallRow, key.id)) and call.state == "waiting":
            call.state = "expired"
            transaction.put(call)
            await end_run(transaction, call.run)

    calls, waiting = CallRow.table.c, sa.select(RunRow.table.c.id)
    overdue = (calls.state == "waiting") & (calls.expires_at < time.time() - _LATE_ANSWER)
    await remove_where(store, CallRow, calls.run.in_(waiting) & overdue, expire)


async def enforce_retention(store: Store, days: int) -> None:
    """Leaves the audit trail, usage counts and unfinished work."""

    def older(table: type[Row], days: float) -> sa.ColumnElement[bool]:
        return table.table.c.at < time.time() - days * DAY

    await remove_where(store, MeterRow, older(MeterRow, 1), _remove_idle_meter)
    await remove_where(store, IgnoredRow, older(IgnoredRow, RECEIPT_DAYS))
    if days:
        runs = RunRow.table.c
        over = runs.failed_at.is_not(None) | runs.conversation.startswith("api:")
        await remove_where(store, HistoryRow, older(HistoryRow, days), remove_message)
        await remove_where(store, RunRow, older(RunRow, days) & over, remove_run)
        await remove_where(store, TurnRow, older(TurnRow, days))
        await remove_where(store, Receipt, older(Receipt, days + RECEIPT_DAYS))


async def remove_where(
    store: Store, table: type[Row], condition: sa.ColumnElement[bool], remove: Remove | None = None
) -> int:
    """Returns how many rows there were. `remove` gets each one's key, in place of deleting it."""

    async def remove_batch(keys: tuple[sa.Row[Any], ...]) -> None:
        async def change(transaction: Transaction) -> None:
            transaction.erased_text = True
            for key in keys:
                if remove:
                    await remove(transaction, key)
                else:
                    transaction.delete(table, tuple(key) if len(key) > 1 else key[0])

        await store.write(change)

    count, scan = 0, sa.select(*table.table.primary_key).where(condition).limit(_SCANNED)
    while True:
        found = await store.read(scan)
        for keys in batched(found, _BATCH, strict=False):
            await remove_batch(keys)
        count += len(found)
        if len(found) < _SCANNED:
            return count


async def remove_message(transaction: Transaction, key: sa.Row[Any]) -> None:
    transaction.delete(HistoryRow, tuple(key))
    if conversation := await transaction.get(ConversationRow, key.conversation):
        conversation.epoch += 1
        transaction.put(conversation)


async def remove_run(transaction: Transaction, key: sa.Row[Any]) -> None:
    await end_run(transaction, key.id)


async def _remove_idle_meter(transaction: Transaction, key: sa.Row[Any]) -> None:
    if (meter := await transaction.get(MeterRow, key.key)) and meter.at < transaction.now - DAY:
        transaction.delete(MeterRow, key.key)
