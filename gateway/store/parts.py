"""Parts that a platform refused, for the operator to see and send again."""

import sqlalchemy as sa

from turnpost.store.conversation import Conversation
from turnpost.store.rows import OutboxRow
from turnpost.store.sql import Query, matching
from turnpost.store.transaction import Transaction
from turnpost.store.writer import Store

_outbox = OutboxRow.table.c
_FAILED = OutboxRow.table.select().where(_outbox.state == "failed")
_FAILED_WITH_ID = Query(OutboxRow, _FAILED.where(matching(OutboxRow, "id")))


async def failed_parts(store: Store, most: int | None = None) -> list[OutboxRow]:
    """Newest first."""
    newest = _FAILED.order_by(sa.desc(_outbox.at), sa.desc(_outbox.seq)).limit(most)
    return [OutboxRow(*row) for row in await store.read(newest)]


async def retry_part(transaction: Transaction, part_id: str) -> bool:
    """Whether there was such a part. A running gateway picks it up within a second."""
    for part in (found := await transaction.select(OutboxRow, _FAILED_WITH_ID, id=part_id)):
        # As `sending`, it is looked for first, in case the last try did post it.
        part.state, part.tries, part.first_tried_at = "sending", 0, None
        transaction.put(part)
        conversation = await Conversation.open(transaction, part.conversation)
        conversation.row.unsent += 1
        conversation.wake()
    return bool(found)
