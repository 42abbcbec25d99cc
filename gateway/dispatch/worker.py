"""Runs a conversation's steps. The commit that ends one also claims the next."""

import asyncio
from dataclasses import dataclass, field
from typing import Protocol

from turnpost.delivery import deliver
from turnpost.logs import log
from turnpost.messages import platform_of
from turnpost.metrics import Metrics
from turnpost.orchestrator import Orchestrator, Postponed
from turnpost.platforms import Platforms
from turnpost.store import Store, Transaction
from turnpost.store.conversation import Conversation
from turnpost.store.rows import ConversationRow
from turnpost.store.steps import LAST_ATTEMPT, Send, Step, Steps, Turn


class Ending(Protocol):
    """What a step leaves to be written: a turn's `Outcome`, a part's `Delivery`, or a `Pause`."""

    async def apply(self, conversation: Conversation) -> None: ...


@dataclass(frozen=True, slots=True)
class Pause:
    """Leaves the step to be claimed again."""

    step: Step
    seconds: float
    counts_as_attempt: bool = False

    async def apply(self, conversation: Conversation) -> None:
        conversation.row.not_before = conversation.transaction.now + self.seconds
        if isinstance(self.step, Turn):
            conversation.row.attempts = self.step.attempt - (not self.counts_as_attempt)


@dataclass(slots=True)
class Worker:
    platforms: Platforms
    store: Store
    steps: Steps
    orchestrator: Orchestrator
    metrics: Metrics
    stopping: bool = False
    _alone: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def work(self, step: Step) -> float | None:
        """Run until the conversation is released. Returns when it is next due, if it is."""
        while True:
            try:
                following = await self._end(step, await self._run(step))
            except asyncio.CancelledError:
                if self.stopping:
                    self._hand_back(step)
                raise
            except Exception as error:
                log.error("step failed", conversation=step.state.key, error=error)
                following = await self._end(step, Pause(step, 1, counts_as_attempt=True))
            if not isinstance(following, Step):
                return following
            step = following

    async def _run(self, step: Step) -> Ending:
        platform = self.platforms.get(platform_of(step.state.key))
        if not platform or not platform.ready:
            return Pause(step, 2 if platform else 60)
        if isinstance(step, Send):
            return await deliver(step, platform, self.metrics)
        assert isinstance(step, Turn)
        try:
            if step.attempt != LAST_ATTEMPT:
                return await self.orchestrator.run(step, platform)
            # A turn that crashes the process takes its neighbours along. Running last attempts
            # one at a time gives up only the turn that is to blame.
            async with self._alone:
                await self.store.insist(lambda transaction: _count_attempt(transaction, step))
                return await self.orchestrator.run(step, platform)
        except Postponed as postponed:
            return Pause(step, postponed.seconds)

    async def _end(self, step: Step, ending: Ending) -> Step | float | None:
        """Commit the ending. Returns the next step, or else when the conversation is next due."""

        async def end(transaction: Transaction) -> Step | float | None:
            if not (conversation := await Conversation.under_lease(transaction, step.state)):
                return None
            await ending.apply(conversation)
            row = conversation.row
            if self.stopping and row.queued and not row.unsent:
                conversation.release(transaction.now)
                return None
            return await self.steps.claim(conversation, step.state.holder) or row.due_at

        turn_reads = self.steps.reads(step.rows[0].person) if isinstance(step, Turn) else ()
        return await self.store.insist(end, ((ConversationRow, step.state.key), *turn_reads))

    def _hand_back(self, step: Step) -> None:
        """A shutdown is not the turn's fault, so it costs no attempt."""

        async def hand_back(transaction: Transaction) -> None:
            if conversation := await Conversation.under_lease(transaction, step.state):
                await Pause(step, 0).apply(conversation)
                conversation.release(transaction.now)

        self.store.try_to_write(hand_back)


async def _count_attempt(transaction: Transaction, turn: Turn) -> None:
    if conversation := await Conversation.under_lease(transaction, turn.state):
        conversation.row.attempts = turn.attempt
