"""Posts one part, and decides what becomes of it."""

import random
import time
from dataclasses import dataclass

import msgspec
from msgspec.structs import replace

from turnpost.contracts.adapter import BadFormatting, Part, Rate, Refused, Throttled
from turnpost.http import NetworkError, Unanswered
from turnpost.logs import Explained, log
from turnpost.messages import PostId
from turnpost.metrics import Metrics
from turnpost.platforms import Platform
from turnpost.secrets import redact
from turnpost.store import meters
from turnpost.store.conversation import Conversation
from turnpost.store.rows import CallRow, OutboxRow
from turnpost.store.runs import end_run
from turnpost.store.steps import Send
from turnpost.store.transaction import storable, to_json

FIRST_PAUSE, LONGEST_PAUSE = 1, 60
PATIENCE_SECONDS = 24 * 3600
"""After this long a part fails, so that one which can never go does not block the rest."""


@dataclass(slots=True)
class Delivery:
    """One try to post a part."""

    step: Send
    platform: Platform
    in_doubt: bool
    post: PostId | None = None
    shown_at: float | None = None
    """When this try began, if no earlier one can have shown the part."""
    error: Exception | None = None

    async def apply(self, conversation: Conversation) -> None:
        part, now = self.step.part, conversation.transaction.now
        overdue = now - (part.first_tried_at or now) > PATIENCE_SECONDS
        match self.error:
            case None:
                await self._sent(conversation)
            case BadFormatting(plain=[_, *_] as plain) if not part.piece:
                _remove(conversation, part)
                for piece, content in enumerate(plain, 1):
                    conversation.row.unsent += 1
                    conversation.transaction.put(
                        replace(
                            part,
                            piece=piece,
                            id=f"{part.id}{piece}",
                            content=to_json(content),
                            replaces=part.replaces if piece == 1 else None,
                            state="pending",
                        )
                    )
            case Throttled() | NetworkError() if not overdue:
                await self._try_later(conversation)
            case _:
                await self._fail(conversation)

    async def _sent(self, conversation: Conversation) -> None:
        part, transaction = self.step.part, conversation.transaction
        _remove(conversation, part)
        if part.approval and (call := await transaction.get(CallRow, part.approval)):
            call.post, call.shown_at = self.post, self.shown_at or part.first_tried_at
            transaction.put(call)

    async def _try_later(self, conversation: Conversation) -> None:
        part, transaction = self.step.part, conversation.transaction
        pause = min(FIRST_PAUSE * 2 ** min(part.tries - 1, 10), LONGEST_PAUSE)
        pause *= random.uniform(0.75, 1)
        if isinstance(self.error, Throttled):
            pause = max(self.error.seconds, 0.1)
            for rate in self._rates_held(self.error):
                await meters.hold(transaction, rate, transaction.now + pause)
        conversation.row.not_before = transaction.now + pause
        state = "sending" if self.in_doubt else "pending"
        transaction.put(replace(part, state=state, error=self._cause()))

    async def _fail(self, conversation: Conversation) -> None:
        part, transaction = self.step.part, conversation.transaction
        transaction.put(replace(part, state="failed", error=self._cause()))
        conversation.row.unsent -= 1
        # Nobody may approve a call of which they were shown only a piece.
        if part.approval and (call := await transaction.get(CallRow, part.approval)):
            await end_run(transaction, call.run)

    def _rates_held(self, error: Throttled) -> list[Rate]:
        rates = self.platform.adapter.rates(self.step.part.conversation)
        return [rate for rate in rates if rate.scope == error.scope]

    def _cause(self) -> str:
        known = isinstance(self.error, Explained)
        return storable(redact(str(self.error)) if known else type(self.error).__name__)


async def deliver(step: Send, platform: Platform, metrics: Metrics) -> Delivery:
    row, delivery = step.part, Delivery(step, platform, step.in_doubt)
    try:
        content = msgspec.json.decode(row.content, type=platform.adapter.content_type)
        origin = msgspec.json.decode(row.origin)
        part = Part(row.id, row.conversation, content, origin, row.at, row.position, row.replaces)
        if delivery.in_doubt:
            delivery.post = await _find(part, platform, metrics)
            delivery.in_doubt = False
        if delivery.post is None:
            if platform.finder or not step.in_doubt:
                delivery.shown_at = time.time()
            delivery.post = await platform.adapter.send(part)
    except Exception as error:
        delivery.error = error
        delivery.in_doubt |= isinstance(error, Unanswered)
        metrics.send_failures[platform.name, type(error).__name__] += 1
        log.warning("part not sent", conversation=row.conversation, part=row.id, error=error)
    return delivery


async def _find(part: Part, platform: Platform, metrics: Metrics) -> PostId | None:
    try:
        return await platform.finder.find(part) if platform.finder else None
    except Refused as error:
        # A repeat does less harm than a loss.
        metrics.send_failures[platform.name, "LookUpRefused"] += 1
        log.warning(
            "cannot look for the part", conversation=part.conversation, part=part.id, error=error
        )
        return None


def _remove(conversation: Conversation, part: OutboxRow) -> None:
    conversation.transaction.delete(OutboxRow, part.primary_key(part))
    conversation.row.unsent -= 1
