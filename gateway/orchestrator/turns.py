"""One turn: permission, command, gate, router, agent."""

import asyncio
import time
from collections.abc import Sequence

from msgspec.structs import replace

from turnpost.access import count_ignored
from turnpost.contracts.adapter import Throttled
from turnpost.contracts.capabilities import Role
from turnpost.logs import Explained, log
from turnpost.messages import Event, Message, Reply
from turnpost.orchestrator import approvals, failures
from turnpost.orchestrator.answering import answer
from turnpost.orchestrator.commands import run_command
from turnpost.orchestrator.journal import Journal, Start
from turnpost.orchestrator.outcome import Outcome
from turnpost.orchestrator.services import Services
from turnpost.orchestrator.tool_calls import CutOff, NeedsApproval
from turnpost.platforms import Platform
from turnpost.store import meters
from turnpost.store.conversation import Conversation, Kind
from turnpost.store.steps import LAST_ATTEMPT, Turn, unqueued_turn
from turnpost.store.transaction import storable
from turnpost.syntax import command_in


class Postponed(Exception):
    """The platform cannot say just now whether the sender may use the bot."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds


class Orchestrator:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._log = log.bind()  # `log` itself looks its configuration up for every line

    async def run(self, turn: Turn, platform: Platform) -> Outcome:
        """Decide and answer. Nothing of it is final until the outcome is applied."""
        outcome, started = Outcome(self._services, turn, platform), time.monotonic()
        try:
            if role := await self._permission(outcome):
                await self._take(outcome, role)
        except asyncio.CancelledError:
            person, spent = outcome.record.person, outcome.model.spent
            self._services.store.try_to_write(
                lambda transaction: meters.spend(transaction, person, spent)
            )
            raise
        finally:
            outcome.progress.stop()
        await outcome.progress.settle()
        if not outcome.continues:
            outcome.record.seconds = time.monotonic() - started
            self._report(outcome)
        return outcome

    async def chat(self, event: Event, history: Sequence[Message], platform: Platform) -> Outcome:
        """A turn whose history the caller owns. Only its cost and its tool calls are stored."""
        store = self._services.store
        turn = await store.write(lambda transaction: unqueued_turn(transaction, event, history))
        outcome = await self.run(turn, platform)
        await store.insist(outcome.account)
        return outcome

    async def _permission(self, outcome: Outcome) -> Role:
        event, record = outcome.event, outcome.record
        if outcome.turn.kind in (Kind.POST, Kind.PROMPT):
            return Role.USER
        reason = "no permission"
        try:
            role = await self._services.access.role(outcome.platform, event)
        except Throttled as error:
            raise Postponed(error.seconds) from None
        except Exception as error:
            log.warning("cannot check permission", ref=record.ref, error=error)
            waited = time.time() - record.at
            if waited < meters.DAY:
                raise Postponed(min(1 + waited / 4, 60)) from None
            log.error("event given up", conversation=record.conversation, ref=record.ref)
            role, reason = Role.NONE, "permission could not be checked"

        async def erase(conversation: Conversation) -> None:
            conversation.transaction.erased_text = True
            await count_ignored(conversation.transaction, event.conversation, record.person, reason)

        if not role:
            record.outcome = "refused"
            outcome.changes.append(erase)
        return role

    async def _take(self, outcome: Outcome, role: Role) -> None:
        journal, seconds = None, self._services.settings.limits.turn_seconds
        try:
            async with asyncio.timeout(seconds) as deadline:
                if outcome.turn.attempt > LAST_ATTEMPT:
                    journal = await Journal.left_by(self._services.store, outcome.turn)
                    outcome.owes_reply |= journal is not None
                    raise Explained(f"the process ended in each of {LAST_ATTEMPT} attempts")
                if journal := await self._request(outcome, role):
                    await answer(outcome, journal)
        except NeedsApproval as needed:
            assert journal
            approvals.ask(outcome, journal, needed.call)
            return
        except CutOff as cut_off:
            assert journal
            failures.report_cut_off(outcome, journal, cut_off)
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            # An agent's own code can raise the last two, and must not take the worker along.
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            late = deadline.expired() and Explained(f"no answer within {seconds:g} s")
            failures.fail(outcome, journal, late or error)
            return
        outcome.closes = journal

    async def _request(self, outcome: Outcome, role: Role) -> Journal | None:
        """The run that this turn works on, unless the turn needs no agent."""
        turn, kind, platform = outcome.turn, outcome.turn.kind, outcome.platform
        if kind == Kind.POST:
            await outcome.say_at_length(Reply(outcome.event.text))
            outcome.remembered_reply, outcome.record.reason = outcome.event.text, "posted as given"
            return None
        if platform.directory and kind != Kind.PROMPT:
            outcome.event = await platform.directory.name_people(outcome.event)
        if kind in (Kind.COMMAND, Kind.INTERRUPT) and (
            command := command_in(turn.event, platform.adapter.handle)
        ):
            return await run_command(outcome, command, role)
        if kind == Kind.ANSWER and (taken := await approvals.take_answer(outcome, role)):
            outcome.owes_reply = True
            return taken if isinstance(taken, Journal) else None
        event = outcome.event
        if event.asks_bot and not (event.text or event.quotes or event.attachments):
            # The mention was all that they wrote, and a model makes nothing of an empty message.
            outcome.event = replace(event, text=f"@{self._services.bot.name}")
        outcome.request = outcome.event
        if turn.claimed_before and (journal := await Journal.load(self._services.store, turn.ref)):
            outcome.owes_reply = True
            return journal
        if await self._passes_gate(outcome):
            return Journal(turn.ref, Start(outcome.event, turn.history))
        outcome.record.outcome = "silent"
        return None

    async def _passes_gate(self, outcome: Outcome) -> bool:
        event, platform = outcome.event, outcome.platform
        if event.sender.is_bot:
            outcome.record.gate = "bots are never answered"
            return False
        if event.private or outcome.turn.kind == Kind.PROMPT:
            return True
        verdict = await self._services.gate.decide(
            event,
            outcome.turn.history,
            outcome.model,
            listening=platform.settings.lists(platform.settings.listen, event.chat),
            handle=platform.adapter.handle,
        )
        outcome.record.gate, outcome.owes_reply = (
            storable(verdict.reasoning),
            verdict.should_respond,
        )
        return verdict.should_respond

    def _report(self, outcome: Outcome) -> None:
        record = outcome.record
        self._services.metrics.count(outcome.platform.name, record)
        self._log.info(
            "turn",
            conversation=record.conversation,
            ref=record.ref,
            outcome=record.outcome,
            agent=record.agent,
            tier=record.tier,
            tokens=outcome.model.spent,
            ms=round(record.seconds * 1000),
        )
