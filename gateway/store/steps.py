"""Claims a conversation's next step: its oldest unsent part, or else its next turn."""

import time
from collections.abc import Callable, Sequence

import msgspec
from msgspec.structs import replace

from turnpost.contracts.adapter import Rate
from turnpost.messages import ConversationKey, Event, Message
from turnpost.store import meters
from turnpost.store.conversation import Conversation, Kind, new_id
from turnpost.store.history import Entry, Histories
from turnpost.store.rows import ConversationRow, InboxRow, OutboxRow, TurnRow, UsageRow
from turnpost.store.sql import Query, matching
from turnpost.store.transaction import Reads, Transaction

LAST_ATTEMPT = 3
_MOST_FOLDED = 20

decode_event = msgspec.json.Decoder(Event).decode

_inbox, _outbox = InboxRow.table.c, OutboxRow.table.c
_NEXT_EVENTS = Query(
    InboxRow,
    InboxRow.table.select()
    .where(matching(InboxRow, "conversation"))
    .order_by(_inbox.seq)
    .limit(_MOST_FOLDED),
)
_NEXT_PART = Query(
    OutboxRow,
    OutboxRow.table.select()
    .where(matching(OutboxRow, "conversation"), _outbox.state != "failed")
    .order_by(_outbox.seq, _outbox.piece)
    .limit(1),
)


class Step(msgspec.Struct, frozen=True):
    """A `Turn` or a `Send`."""

    state: ConversationRow
    """As it was when the step was claimed."""


class Turn(Step, frozen=True):
    rows: Sequence[InboxRow]
    event: Event
    """The events of all its rows, folded into one."""
    history: Sequence[Message]
    usage: UsageRow
    total_usage: UsageRow
    attempt: int = 1
    claimed_before: bool = False
    """It may have left a journal. A shutdown gives back the attempt, so that does not tell."""

    @property
    def ref(self) -> str:
        return self.rows[0].ref

    @property
    def kind(self) -> str:
        return self.rows[0].kind


class Send(Step, frozen=True):
    part: OutboxRow
    in_doubt: bool
    """An earlier try may have posted it."""


class Steps:
    def __init__(
        self,
        histories: Histories,
        turns_per_minute: int,
        rates: Callable[[ConversationKey], Sequence[Rate]],
    ) -> None:
        self._histories = histories
        self._turns_per_minute = turns_per_minute
        self.rates = rates

    def reads(self, person: str) -> Reads:
        """The rows that a turn of this person's looks at."""
        return meters.reads(person, self._turn_rate(person), time.time() // meters.DAY)

    async def claim(self, conversation: Conversation, holder: str | None) -> Step | None:
        """With nothing to do just now, release the conversation until there is."""
        row = conversation.row
        row.holder, row.due_at = holder, None
        row.lease += 1
        step: Step | float | None
        if not row.unsent and not row.queued:
            step = None
        elif row.not_before > conversation.transaction.now:
            step = row.not_before
        elif row.unsent:
            step = await self._claim_part(conversation)
        else:
            step = await self._claim_turn(conversation)
        if isinstance(step, Step):
            return step
        conversation.release(step)
        return None

    async def _claim_part(self, conversation: Conversation) -> Send | float:
        transaction, row = conversation.transaction, conversation.row
        if (rates := self.rates(row.key)) and (free_at := await meters.take(transaction, rates)):
            return free_at
        part = transaction.unflushed(OutboxRow, (row.key, row.last_seq, 0))
        if not part or row.unsent > 1 or part.state == "failed":
            [part] = await transaction.select(OutboxRow, _NEXT_PART, conversation=row.key)
        in_doubt = part.state == "sending"
        part.state, part.first_tried_at = "sending", part.first_tried_at or transaction.now
        part.tries += 1
        transaction.put(part)
        return Send(replace(row), part, in_doubt)

    async def _claim_turn(self, conversation: Conversation) -> Turn | float:
        transaction, row = conversation.transaction, conversation.row
        if row.queued == 1 and (only := transaction.unflushed(InboxRow, (row.key, row.last_seq))):
            rows, event = [only], decode_event(only.event)
        else:
            queued = await transaction.select(InboxRow, _NEXT_EVENTS, conversation=row.key)
            rows, event = _fold([e for e in queued if e.seq <= (row.claimed_seq or e.seq)])
        person, claimed_before = rows[0].person, bool(row.claimed_seq)
        if not claimed_before:
            if (settled_at := rows[-1].at + event.settle) > transaction.now:
                return settled_at
            rates = [self._turn_rate(person)] if _is_limited(rows[0].kind, event) else []
            # Talk between people counts only if the bot joins in, which `end_turn` learns.
            if free_at := await meters.take(transaction, rates, use=event.asks_bot):
                return free_at
        row.claimed_seq = rows[-1].seq
        attempt = row.attempts + 1
        # The last attempt counts only once it starts, since it waits to run by itself.
        if attempt < LAST_ATTEMPT:
            row.attempts = attempt
        history = await (
            self._histories.read_own(transaction, row, person)
            if event.aside
            else self._histories.read(transaction, row, with_opening=event.in_thread)
        )
        return Turn(
            replace(row),
            rows,
            event,
            history,
            await meters.usage_of(transaction, person),
            await meters.usage_of(transaction, meters.EVERYBODY),
            attempt,
            claimed_before,
        )

    async def end_turn(
        self, conversation: Conversation, turn: Turn, record: TurnRow, said: Sequence[Entry]
    ) -> None:
        transaction = conversation.transaction
        self._histories.append(transaction, conversation.row, said)
        conversation.dequeue([row.seq for row in turn.rows])
        conversation.forget_attempts()
        if record.agent and not turn.event.asks_bot:
            await meters.take(transaction, [self._turn_rate(record.person)])
        elif (
            record.outcome == "refused"
            and turn.event.asks_bot
            and _is_limited(turn.kind, turn.event)
        ):
            # Or a stranger could reach the limit, and so hold up everybody behind them.
            await meters.give_back(transaction, self._turn_rate(record.person))

    def _turn_rate(self, person: str) -> Rate:
        return Rate(f"turns {person}", self._turns_per_minute, 60)


async def unqueued_turn(transaction: Transaction, event: Event, history: Sequence[Message]) -> Turn:
    """A turn that has no holder, and that nothing resumes."""
    key, person, now = event.conversation, event.requester, transaction.now
    return Turn(
        ConversationRow(key, 0, now),
        [InboxRow(key, time.time_ns(), new_id(), Kind.MESSAGE, person, now, "")],
        event,
        history,
        await meters.usage_of(transaction, person),
        await meters.usage_of(transaction, meters.EVERYBODY),
    )


def _is_limited(kind: str, event: Event) -> bool:
    return kind not in (Kind.INTERRUPT, Kind.POST) and not event.sender.is_bot


def _fold(queued: list[InboxRow]) -> tuple[list[InboxRow], Event]:
    """The first event, and the plain messages of the same sender that follow it."""
    first, event, count = queued[0], decode_event(queued[0].event), 1
    for row in queued[1:]:
        if not (first.kind == row.kind == Kind.MESSAGE and first.person == row.person):
            break
        later = decode_event(row.event)
        if later.branch != event.branch or later.for_another != event.for_another:
            break
        event = replace(
            later,
            text="\n\n".join(filter(None, (event.text, later.text))),
            addressed=event.addressed or later.addressed,
            in_thread=event.in_thread,
            quotes=event.quotes + later.quotes,
            attachments=event.attachments + later.attachments,
        )
        count += 1
    return queued[:count], event
