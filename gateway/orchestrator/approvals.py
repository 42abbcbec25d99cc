"""Asks for approval of a tool call, and takes the answer."""

import time

import msgspec
import sqlalchemy as sa
from msgspec.structs import replace

from turnpost.contracts.capabilities import Role
from turnpost.markup.characters import fence_for
from turnpost.messages import Button, Reply
from turnpost.orchestrator.failures import effects_of
from turnpost.orchestrator.journal import Journal
from turnpost.orchestrator.outcome import Outcome
from turnpost.store import Transaction
from turnpost.store.conversation import Conversation
from turnpost.store.rows import CallRow
from turnpost.store.runs import calls_of, end_run
from turnpost.store.sql import Query, matching
from turnpost.syntax import Answer, answer_in

_calls = CallRow.table.c
_ANSWERABLE = Query(
    CallRow,
    CallRow.table.select().where(
        matching(CallRow, "conversation"),
        _calls.expires_at.is_not(None),
        (_calls.state == "waiting")
        | matching(CallRow, "decided_in")
        | (sa.func.substr(_calls.id, 1, 6, type_=sa.Text) == sa.bindparam("code")),
    ),
)


def ask(outcome: Outcome, journal: Journal, call: CallRow) -> None:
    minutes = outcome.services.settings.approvals.expires_minutes
    call = replace(call, expires_at=time.time() + minutes * 60)

    async def wait(conversation: Conversation) -> None:
        journal.write(conversation.transaction)
        conversation.transaction.put(call)

    buttons = (Button("Approve", f"yes {call.code}"), Button("Deny", f"no {call.code}"))
    verb = "Mention me with" if outcome.platform.adapter.needs_mention else "Answer"
    # A message typed in answer to a slash command may belong to another conversation.
    way = "Press a button" if journal.start.event.aside else f"{verb} `yes` or `no`"
    how = f"{way} within {minutes:g} minutes. Its code is `{call.code}`."
    outcome.say(Reply(f"{_request(call)}\n\n{how}", buttons))
    outcome.record.outcome, outcome.approval = "approval", call.id
    outcome.remembered_reply = f"(I asked for approval to run {call.tool}.)"
    outcome.changes.append(wait)


async def take_answer(outcome: Outcome, role: Role) -> Journal | bool:
    """The run to resume; else whether the event was dealt with as an answer."""
    event, turn, store = outcome.event, outcome.turn, outcome.services.store
    if not (answer := answer_in(event, outcome.platform.adapter.handle)):
        return _decline(outcome, "I do not know that button.")
    calls = await store.insist(
        lambda transaction: transaction.select(
            CallRow,
            _ANSWERABLE,
            conversation=event.conversation,
            decided_in=turn.ref,
            code=answer.code,
        )
    )
    if decided := [call for call in calls if call.decided_in == turn.ref]:
        return await _carry_out(outcome, decided[0])
    if answer.code:
        # With nothing waiting, "yes 482913" may well give an order's number.
        meant = bool(calls) or event.pressed or (event.asks_bot and not answer.code.isdigit())
        if not (calls := [call for call in calls if call.code == answer.code]):
            return meant and _decline(outcome, "No approval here has that code.")
    if not calls:
        return False
    own = [call for call in calls if _may_decide(outcome, call, answer, role)]
    live = [call for call in own if turn.rows[0].at <= (call.expires_at or 0)]
    match live:
        case _ if not own:
            # In a shared conversation, a bystander's "yes" may be meant for somebody else.
            return event.asks_bot and _decline(outcome, _who_decides(outcome, calls[0]))
        case [call] if call.state != "waiting":
            settled = f"decided by `{call.decided_by}`" if call.decided_by else call.state
            return _decline(outcome, f"That request was already {settled}.")
        case [call] if turn.rows[0].at < (call.shown_at or float("inf")):
            return _decline(outcome, "That answer came before the request. Please answer again.")
        case [call]:
            return _decide(outcome, call, answer)
        case []:
            outcome.changes.append(lambda conversation: _expire(conversation, own))
            effects = await _effects(outcome, own)
            return _decline(outcome, f"That request has expired. Please ask again.{effects}")
        case _:
            choices = ", ".join(f"`yes {call.code}` for `{call.tool}`" for call in live)
            return _decline(outcome, f"Several requests are waiting. Answer {choices}.")


def _decide(outcome: Outcome, call: CallRow, answer: Answer) -> bool:
    """Record and show the decision first. The same event's next turn acts on it."""
    sender, request = outcome.event.sender, _request(call)

    async def decide(conversation: Conversation) -> None:
        transaction = conversation.transaction
        if (current := await transaction.get(CallRow, call.id)) and current.state == "waiting":
            current.state = "approved" if answer.approves else "denied"
            current.decided_by, current.decided_at = outcome.event.requester, transaction.now
            current.decided_in = outcome.turn.ref
            transaction.put(current)

    name = " ".join(sender.name.replace("`", "").split()) or sender.id
    outcome.say(f"{request}\n\n**{'Approved' if answer.approves else 'Denied'}** by `{name}`.")
    del outcome.contents[: len(outcome.platform.render(Reply(request), outcome.event)) - 1]
    outcome.replaces, outcome.continues = call.post, True
    outcome.changes.append(decide)
    return True


async def _carry_out(outcome: Outcome, call: CallRow) -> Journal | bool:
    outcome.request = outcome.event
    if call.state != "denied" and (journal := await Journal.load(outcome.services.store, call.run)):
        return journal
    outcome.changes.append(lambda conversation: end_run(conversation.transaction, call.run))
    effects = await _effects(outcome, [call])
    outcome.remembered_reply = f"Cancelled: `{call.tool}` did not run.{effects}"
    return _decline(outcome, outcome.remembered_reply)


async def _effects(outcome: Outcome, unrun: list[CallRow]) -> str:
    async def others(transaction: Transaction) -> list[CallRow]:
        return [other for call in unrun for other in await calls_of(transaction, call.run)]

    return effects_of(await outcome.services.store.insist(others))


async def _expire(conversation: Conversation, calls: list[CallRow]) -> None:
    for call in calls:
        if call.state == "waiting":
            conversation.transaction.put(replace(call, state="expired"))
            await end_run(conversation.transaction, call.run)


def _may_decide(outcome: Outcome, call: CallRow, answer: Answer, role: Role) -> bool:
    rules, person = outcome.services.settings.approvals, outcome.event.requester
    if person == call.person and not (
        answer.approves and (rules.approvers or not rules.allow_self)
    ):
        return True
    if person == call.person and not rules.allow_self:
        return False
    if rules.approvers:
        return person.lower() in (approver.lower() for approver in rules.approvers)
    return role is Role.ADMIN


def _who_decides(outcome: Outcome, call: CallRow) -> str:
    rules = outcome.services.settings.approvals
    if outcome.event.requester == call.person and not rules.allow_self:
        return "Somebody else has to approve your request."
    if rules.approvers:
        return "Only the listed approvers can decide that."
    return f"Only {'the requester or ' if rules.allow_self else ''}an admin can decide that."


def _decline(outcome: Outcome, text: str) -> bool:
    outcome.record.outcome = "command"
    outcome.say(text)
    return True


def _request(call: CallRow) -> str:
    arguments = msgspec.json.format(call.arguments)
    # Characters that are invisible or turn the text around could hide what is being approved.
    shown = "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in arguments)
    fence = fence_for(shown)
    heading = f"**Approval needed:** `{call.agent}` wants to run `{call.tool}` with"
    return f"{heading}\n\n{fence}json\n{shown}\n{fence}"
