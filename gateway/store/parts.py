"""Parts that a platform refused, for the operator to see and send again."""

from collections.abc import Iterator

import sqlalchemy as sa

from turnpost.store.conversation import Conversation
from turnpost.store.database import Database
from turnpost.store.reports import read_rows
from turnpost.store.rows import OutboxRow
from turnpost.store.sql import Query, matching
from turnpost.store.transaction import Transaction
from turnpost.store.upkeep import Keys, sweep
from turnpost.store.writer import Store

_outbox = OutboxRow.table.c
_IS_FAILED = _outbox.state == "failed"
_FAILED = OutboxRow.table.select().where(_IS_FAILED)
_NEWEST_FIRST = _FAILED.order_by(sa.desc(_outbox.at), sa.desc(_outbox.seq))
_FAILED_WITH_ID = Query(OutboxRow, _FAILED.where(matching(OutboxRow, "id")))
_FAILED_WITH_KEY = Query(
    OutboxRow, _FAILED.where(matching(OutboxRow, "conversation", "seq", "piece"))
)


def all_failed_parts(database: Database) -> Iterator[OutboxRow]:
    """Newest first."""
    return read_rows(database, OutboxRow, _NEWEST_FIRST)


async def retry_part(transaction: Transaction, part_id: str) -> bool:
    """Whether there was such a part. A running gateway picks it up within a second."""
    for part in (found := await transaction.select(OutboxRow, _FAILED_WITH_ID, id=part_id)):
        await _queue_again(transaction, part)
    return bool(found)


async def retry_all(store: Store) -> int:
    """Returns how many parts had failed."""

    async def retry(transaction: Transaction, keys: Keys) -> None:
        for key in keys:
            for part in await transaction.select(OutboxRow, _FAILED_WITH_KEY, **key._asdict()):
                await _queue_again(transaction, part)

    return await sweep(store, OutboxRow, _IS_FAILED, retry)


async def _queue_again(transaction: Transaction, part: OutboxRow) -> None:
    # As `sending`, it is looked for first, in case the last try did post it.
    part.state, part.tries, part.first_tried_at = "sending", 0, None
    transaction.put(part)
    conversation = await Conversation.open(transaction, part.conversation)
    conversation.row.unsent += 1
    conversation.wake()
