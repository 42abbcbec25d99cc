"""What dispatch does on any database: wake conversations when due, and cancel revoked steps."""

import asyncio
import math
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from functools import partial
from typing import NamedTuple, Self

import sqlalchemy as sa

from turnpost.background import Background
from turnpost.dispatch.worker import Worker
from turnpost.messages import ConversationKey
from turnpost.store import Transaction
from turnpost.store.conversation import Conversation
from turnpost.store.rows import ConversationRow
from turnpost.store.sql import Query
from turnpost.store.steps import Step

_LONGEST_SLEEP = 1  # other processes make conversations due too
_WOKEN_TOGETHER = 128

_due_at = ConversationRow.table.c.due_at
_SOONEST = Query(
    ConversationRow,
    ConversationRow.table.select()
    .where(_due_at.is_not(None))
    .order_by(_due_at)
    .limit(sa.bindparam("most", type_=sa.Integer)),
)


type Work = asyncio.Task[float | None]
"""Runs a conversation's steps, and says when it is next due."""


class Hold(NamedTuple):
    holder: str | None
    task: Work


class Dispatcher(ABC):
    grace_seconds: float = 8
    """How long a shutdown waits for running steps. Container runtimes kill after 10."""

    def __init__(self, worker: Worker, slots: int) -> None:
        self._worker, self._store, self._slots = worker, worker.store, slots
        self._holds: dict[ConversationKey, Hold] = {}
        self._work, self._chores = Background(), Background()
        self._alarm = asyncio.Event()
        self._alarm_at = math.inf

    async def __aenter__(self) -> Self:
        self._chores.repeat(0.001, self._wake_due)
        return self

    async def __aexit__(self, *_: object) -> None:
        self._worker.stopping = True
        await self._chores.close()
        await self._work.close(self.grace_seconds)

    async def assign(self, conversation: Conversation) -> None:
        """Call after giving a conversation work, in the same transaction."""
        row, transaction = conversation.row, conversation.transaction
        if row.holder is None and row.key in self._holds:
            transaction.after_commit.append(self._holds[row.key].task.cancel)
        if row.due_at is not None and row.due_at <= transaction.now and self._admits(transaction):
            await self._assign(conversation)
        self._wake_at(row.due_at)

    @abstractmethod
    async def _assign(self, conversation: Conversation) -> None:
        """Give it a holder."""

    @abstractmethod
    def _admits(self, transaction: Transaction) -> bool:
        """Whether new work may start without queueing."""

    def _room(self, transaction: Transaction) -> int:
        busy = len(self._holds) + len(transaction.assigned)
        return 0 if self._worker.stopping else self._slots - busy

    def _start(self, step: Step) -> Work:
        if revoked := self._holds.get(key := step.state.key):
            revoked.task.cancel()  # a `/stop` may share its commit with the request that it stops
        task = self._work.start(self._worker.work(step))
        self._holds[key] = Hold(step.state.holder, task)
        task.add_done_callback(partial(self._ended, key))
        return task

    def _ended(self, key: ConversationKey, task: Work) -> None:
        if (hold := self._holds.get(key)) and hold.task is task:
            del self._holds[key]
        if not (task.cancelled() or task.exception()):
            self._wake_at(task.result())

    def _wake_at(self, moment: float | None) -> None:
        if moment is not None and moment < self._alarm_at:
            self._alarm_at = moment
            self._alarm.set()

    async def _wake_due(self) -> None:
        self._alarm_at = time.time() + _LONGEST_SLEEP
        await self._store.insist(self._assign_due)
        while (seconds := self._alarm_at - time.time()) > 0:
            self._alarm.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._alarm.wait(), seconds)

    async def _assign_due(self, transaction: Transaction) -> bool:
        """Returns whether some that are due are left waiting."""
        room = max(min(self._room(transaction), _WOKEN_TOGETHER), 0)
        soonest = await transaction.select(ConversationRow, _SOONEST, most=room + 1)
        for position, row in enumerate(soonest):
            if (due_at := row.due_at or 0) > transaction.now:
                self._wake_at(due_at)
                break
            if position == room:
                if self._room(transaction) > 0:
                    self._wake_at(due_at)
                return True
            conversation = Conversation(transaction, row)
            await self._assign(conversation)
            self._wake_at(row.due_at)
        return False
