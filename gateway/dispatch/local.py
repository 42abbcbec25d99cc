"""On SQLite one process holds the file, and the commit that stores an event claims it."""

from functools import partial
from typing import Self

import sqlalchemy as sa

from turnpost.dispatch.dispatcher import Dispatcher, Work
from turnpost.dispatch.worker import Worker
from turnpost.messages import ConversationKey
from turnpost.store import Transaction
from turnpost.store.conversation import Conversation
from turnpost.store.rows import ConversationRow
from turnpost.store.sql import Query

_RELEASE_ALL = Query(
    ConversationRow,
    ConversationRow.table.update()
    .where(ConversationRow.table.c.holder.is_not(None))
    .values(holder=sa.null(), due_at=ConversationRow.table.c.active_at),
)


class LocalDispatcher(Dispatcher):
    def __init__(self, worker: Worker, slots: int) -> None:
        super().__init__(worker, slots)
        # Listeners start first. What they bring waits until the holds of the last run are released.
        self._backlog = True

    async def __aenter__(self) -> Self:
        await self._store.write(lambda transaction: transaction.change(_RELEASE_ALL))
        return await super().__aenter__()

    def _admits(self, transaction: Transaction) -> bool:
        return not self._backlog and self._room(transaction) > 0

    async def _assign(self, conversation: Conversation) -> None:
        if step := await self._worker.steps.claim(conversation, "local"):
            conversation.transaction.assigned.append(conversation.key)
            conversation.transaction.after_commit.append(partial(self._start, step))

    async def _assign_due(self, transaction: Transaction) -> bool:
        self._backlog = await super()._assign_due(transaction)
        return self._backlog

    def _ended(self, key: ConversationKey, task: Work) -> None:
        super()._ended(key, task)
        if self._backlog:
            self._wake_at(0)
