"""Tells the person that their turn failed, and keeps what `/retry` needs."""

from collections.abc import Iterable

from msgspec.structs import replace

from turnpost.contracts.model import NoModel, PromptTooLong
from turnpost.logs import log
from turnpost.orchestrator.budget import OverLimit
from turnpost.orchestrator.journal import Journal, Start
from turnpost.orchestrator.outcome import Outcome
from turnpost.orchestrator.tool_calls import CutOff
from turnpost.secrets import redact
from turnpost.store import meters
from turnpost.store.conversation import Conversation, Kind
from turnpost.store.rows import CallRow
from turnpost.store.transaction import storable


def fail(outcome: Outcome, journal: Journal | None, error: BaseException) -> None:
    record, turn = outcome.record, outcome.turn
    record.outcome = "limited" if isinstance(error, OverLimit) else "failed"
    record.error = storable(redact(f"{type(error).__name__}: {error}"))[:1000]
    log.error("turn failed", conversation=record.conversation, ref=record.ref, error=error)

    async def keep_for_retry(conversation: Conversation) -> None:
        transaction = conversation.transaction
        if journal:
            await journal.keep_for_retry(transaction)
        elif turn.kind == Kind.MESSAGE:
            await Journal(turn.ref, Start(outcome.event, turn.history)).keep_for_retry(transaction)

    async def note_told(conversation: Conversation) -> None:
        usage = await meters.usage_of(conversation.transaction, record.person)
        conversation.transaction.put(replace(usage, told_at=conversation.transaction.now))

    # Neither a schedule nor a caller of the API can send a command.
    by_a_person = turn.state.holder is not None and turn.kind not in (Kind.PROMPT, Kind.POST)
    if by_a_person and outcome.owes_reply:
        outcome.changes.append(keep_for_retry)
    else:
        outcome.closes = journal
    if not outcome.owes_reply:
        return
    outcome.remembered_reply = ""
    retries = by_a_person and not isinstance(error, PromptTooLong)
    effects = effects_of(
        journal.calls.values() if journal else (),
        "It will not repeat what was already started" if retries else "These had already started",
    )
    if isinstance(error, OverLimit):
        if effects or not turn.usage.told_at or turn.kind != Kind.MESSAGE:
            advice = " Send `/retry` then to run this request." if by_a_person else ""
            outcome.say(f"{error}{advice}{effects}")
            outcome.changes.append(note_told)
    elif isinstance(error, NoModel):
        outcome.say(f"I cannot answer that: {error} (reference {record.ref}).")
    elif isinstance(error, PromptTooLong):
        outcome.say(f"That is more text than the model can read (reference {record.ref}).{effects}")
    else:
        advice = " Send `/retry` to try again." if by_a_person else ""
        outcome.say(f"Sorry, that failed (reference {record.ref}).{advice}{effects}")


def report_cut_off(outcome: Outcome, journal: Journal, cut_off: CutOff) -> None:
    named = {call.id for call in cut_off.calls}
    effects = effects_of(call for call in journal.calls.values() if call.id not in named)
    tools = ", ".join(f"`{call.tool}`" for call in cut_off.calls)
    outcome.record.outcome, outcome.record.error = "failed", "a tool call was cut off"
    outcome.remembered_reply = (
        f"{tools} was interrupted, and its outcome is unknown. I have not run it again: "
        f"please check whether it took effect (reference {outcome.record.ref}).{effects}"
    )
    outcome.say(outcome.remembered_reply)


def effects_of(calls: Iterable[CallRow], lead: str = "Other calls had already started") -> str:
    """Somebody who hears only that a request ended asks again, and so has a tool run twice."""
    begun = ", ".join({f"`{c.tool}`": None for c in calls if c.in_doubt or c.state == "done"})
    return f" {lead}: {begun}." if begun else ""
