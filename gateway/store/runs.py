"""Ends runs, and leaves none of their calls open in the audit trail."""

import sqlalchemy as sa

from turnpost.messages import ConversationKey
from turnpost.store.rows import CallRow, JournalRow, RunRow
from turnpost.store.sql import Query, matching
from turnpost.store.transaction import Transaction

_calls = CallRow.table.c
_IN_CONVERSATION = CallRow.table.select().where(matching(CallRow, "conversation"))
_DECIDED_IN = Query(CallRow, _IN_CONVERSATION.where(matching(CallRow, "decided_in")))
_WAITING = Query(CallRow, _IN_CONVERSATION.where(_calls.state == "waiting"))
_CALLS = Query(CallRow, CallRow.table.select().where(matching(CallRow, "run")))
_RUNS = Query(
    RunRow,
    sa.select(*RunRow.table.c["id", "person", "failed_at"]).where(matching(RunRow, "conversation")),
)
_DELETE_JOURNAL = Query(JournalRow, JournalRow.table.delete().where(matching(JournalRow, "run")))
_STATE_AT_END = {
    "waiting": "cancelled",
    "approved": "cancelled",
    # A tool that is still running writes its real outcome over these when it ends.
    "running": "unknown",
    "reading": "unknown",
}


async def calls_of(transaction: Transaction, run: str) -> list[CallRow]:
    return await transaction.select(CallRow, _CALLS, run=run)


async def decided_in(transaction: Transaction, key: ConversationKey, ref: str) -> CallRow | None:
    """The call that this turn approved or denied."""
    calls = await transaction.select(CallRow, _DECIDED_IN, conversation=key, decided_in=ref)
    return calls[0] if calls else None


async def end_run(transaction: Transaction, run: str) -> None:
    """Drop what was kept for resuming it. Approvals that it did not use can no longer be."""
    transaction.delete(RunRow, run)
    await transaction.change(_DELETE_JOURNAL, run=run)
    for call in await calls_of(transaction, run):
        if call.state in _STATE_AT_END:
            _set_state(transaction, call, _STATE_AT_END[call.state])


async def stop_awaiting_calls(transaction: Transaction, run: str) -> None:
    """For a run that failed and may be retried."""
    for call in await calls_of(transaction, run):
        if call.state == "running":
            _set_state(transaction, call, "unknown")


async def cancel_approvals(
    transaction: Transaction, key: ConversationKey, person: str | None
) -> int:
    """Of one person's requests, or of all. Returns their number."""
    waiting = await transaction.select(CallRow, _WAITING, conversation=key)
    theirs = [call for call in waiting if person in (None, call.person)]
    for call in theirs:
        _set_state(transaction, call, "cancelled")
    return len(theirs)


async def stoppable(
    transaction: Transaction, key: ConversationKey, person: str | None
) -> list[str]:
    """The runs of one person, or of all; and any that was stopped by dropping its `yes`.

    Ask between the conversation's turns, when every other run has failed or awaits approval.
    """
    waiting = {call.run for call in await transaction.select(CallRow, _WAITING, conversation=key)}
    return [
        run
        for run, requester, failed_at in await transaction.fetch(_RUNS, conversation=key)
        if person in (None, requester) or not (failed_at or run in waiting)
    ]


def _set_state(transaction: Transaction, call: CallRow, state: str) -> None:
    call.state = state
    transaction.put(call)
