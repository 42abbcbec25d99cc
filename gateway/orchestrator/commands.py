"""The commands that people type in chat."""

import sqlalchemy as sa
from msgspec.structs import replace

from turnpost.contracts.capabilities import Role
from turnpost.orchestrator.failures import effects_of
from turnpost.orchestrator.journal import Journal
from turnpost.orchestrator.outcome import Outcome
from turnpost.store import Transaction, runs
from turnpost.store.conversation import Conversation
from turnpost.store.rows import CallRow, RunRow, TurnRow
from turnpost.store.sql import Query, matching
from turnpost.syntax import COMMANDS, Command

_runs, _turns = RunRow.table.c, TurnRow.table.c
_LAST_FAILED = Query(
    RunRow,
    sa.select(_runs.id)
    .where(matching(RunRow, "conversation", "person"), _runs.failed_at.is_not(None))
    .order_by(_runs.failed_at.desc())
    .limit(1),
)
_last_decided = (
    TurnRow.table.select()
    .where(matching(TurnRow, "conversation"), _turns.outcome != "command")
    .order_by(_turns.seq.desc())
    .limit(1)
)
_LAST_DECIDED = Query(TurnRow, _last_decided)
_LAST_DECIDED_FOR = Query(TurnRow, _last_decided.where(matching(TurnRow, "person")))


async def run_command(outcome: Outcome, command: Command, role: Role) -> Journal | None:
    """Returns the run to start again, for `/retry`."""
    match command.name:
        case "retry":
            if journal := await _last_failed(outcome):
                return journal
            text = "You have no failed request here."
        case "clear":
            text = _clear(outcome, role)
        case "stop":
            text = await _stop(outcome, role)
        case "why":
            text = await _why(outcome)
        case "classify":
            text = await _classify(outcome, command.argument)
        case "usage":
            text = _usage(outcome)
        case _:
            text = _help(outcome)
    outcome.record.outcome, outcome.record.tier = "command", "rule"
    outcome.record.reason = f"/{command.name}"
    outcome.say(text)
    return None


async def _last_failed(outcome: Outcome) -> Journal | None:
    event, store = outcome.event, outcome.services.store
    failed = await store.insist(
        lambda transaction: transaction.fetch(
            _LAST_FAILED, conversation=event.conversation, person=event.requester
        )
    )
    return await Journal.load(store, failed[0][0]) if failed else None


def _clear(outcome: Outcome, role: Role) -> str:
    if not outcome.event.private and role < Role.MODERATOR:
        return "Only an admin can clear a shared conversation."
    outcome.changes.append(Conversation.erase)
    return "Conversation history cleared."


async def _stop(outcome: Outcome, role: Role) -> str:
    event = outcome.event
    person = None if role is Role.ADMIN else event.requester

    async def their_calls(transaction: Transaction) -> list[CallRow]:
        stopped = await runs.stoppable(transaction, event.conversation, person)
        return [call for run in stopped for call in await runs.calls_of(transaction, run)]

    calls = await outcome.services.store.insist(their_calls)
    if not outcome.turn.rows[0].stopped and all(call.state != "waiting" for call in calls):
        return "There is nothing of yours to stop."
    outcome.changes.append(lambda conversation: conversation.end_runs(person))
    done = effects_of((call for call in calls if call.state == "done"), "These had already run")
    if running := ", ".join(f"`{call.tool}`" for call in calls if call.state == "running"):
        return f"Stopped. {running} had already started, and may still take effect.{done}"
    return f"Stopped.{done}"


async def _why(outcome: Outcome) -> str:
    event = outcome.event
    query = _LAST_DECIDED_FOR if event.aside else _LAST_DECIDED
    match await outcome.services.store.insist(
        lambda transaction: transaction.select(
            TurnRow, query, conversation=event.conversation, person=event.requester
        )
    ):
        case [turn]:
            facts = {
                "Outcome": turn.outcome,
                "Gate": turn.gate,
                "Agent": turn.agent,
                "Tier": turn.tier,
                "Reason": turn.reason,
                "Cost": f"{turn.input_tokens + turn.output_tokens:,} tokens, {turn.seconds:.1f} s",
                "Reference": turn.ref,
            }
            return "\n".join(f"- **{name}:** {fact}" for name, fact in facts.items() if fact)
        case _:
            return "Nothing has been routed here yet."


async def _classify(outcome: Outcome, text: str) -> str:
    if not text:
        return "Write `/classify` and then the text."
    if not (offered := outcome.services.offered(outcome.event)):
        return "No agent is offered here."
    decision = await outcome.services.router.route(
        replace(outcome.event, text=text),
        outcome.turn.history,
        offered,
        outcome.model,
        handle=outcome.platform.adapter.handle,
    )
    facts = {"agent": decision.agent.name, "tier": decision.tier, "reason": decision.reason}
    lines = (facts | dict(decision.classification)).items()
    return "\n".join(f"- **{name.replace('_', ' ').capitalize()}:** {fact}" for name, fact in lines)


def _usage(outcome: Outcome) -> str:
    turn, limits = outcome.turn, outcome.services.settings.limits
    return (
        f"Today you have used {turn.usage.tokens:,} of {limits.tokens_per_day:,} tokens, and "
        f"everybody together {turn.total_usage.tokens:,} of {limits.total_tokens_per_day:,}. "
        "The counts start again at 00:00 UTC."
    )


def _help(outcome: Outcome) -> str:
    bot, agents = outcome.services.bot, outcome.services.offered(outcome.event)
    return "\n".join(
        [
            f"I am **{bot.name}**. {bot.description}\n\n**Agents**\n",
            *(f"- `{agent.name}` {agent.description}" for agent in agents),
            "\n**Commands**\n",
            *(f"- `/{name}` {description}" for name, description in COMMANDS.items()),
        ]
    )
