"""What a run has done so far, so that starting it again repeats nothing.

A run is the work on one request. It spans turns when it waits for approval or is retried.
Nothing is written until a tool is about to run, so a plain answer costs no commit.
"""

from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from turnpost.logs import Explained
from turnpost.messages import Event, Message, Quote
from turnpost.store import Store, Transaction
from turnpost.store.conversation import Conversation
from turnpost.store.rows import CallRow, JournalRow, RunRow
from turnpost.store.runs import calls_of, decided_in, end_run, stop_awaiting_calls
from turnpost.store.sql import Query, matching
from turnpost.store.steps import Turn
from turnpost.store.transaction import to_json

_STEPS = Query(JournalRow, JournalRow.table.select().where(matching(JournalRow, "run")))


class Revoked(Explained):
    """The turn was stopped or taken over."""


class Start(msgspec.Struct):
    """What the agent is given. Later turns of the run get the same."""

    event: Event
    history: Sequence[Message]
    agent: str = ""
    background: Sequence[Quote] | None = None


class Journal:
    def __init__(self, run: str, start: Start) -> None:
        self.run, self.start = run, start
        self.calls: dict[str, CallRow] = {}
        self._steps: dict[str, object] = {}
        self._unwritten: set[str] = set()
        self._occurrences: dict[str, int] = {}
        self._stored = False

    @classmethod
    async def load(cls, store: Store, run: str) -> Journal | None:
        async def load(transaction: Transaction) -> Journal | None:
            if not (row := await transaction.get(RunRow, run)):
                return None
            journal = cls(run, msgspec.json.decode(row.start, type=Start))
            journal._stored = True
            for step in await transaction.select(JournalRow, _STEPS, run=run):
                journal._steps[step.step] = msgspec.json.decode(step.value)
            for call in await calls_of(transaction, run):
                journal.calls[call.step] = call
            return journal

        return await store.insist(load)

    @classmethod
    async def left_by(cls, store: Store, turn: Turn) -> Journal | None:
        """The run that earlier attempts of this turn started or resumed."""
        call = await store.insist(
            lambda transaction: decided_in(transaction, turn.state.key, turn.ref)
        )
        return await cls.load(store, call.run if call else turn.ref)

    def step_for(self, subject: str) -> str:
        """Names a step by what it does, and not by its place, which parallel work would shuffle."""
        self._occurrences[subject] = occurrence = self._occurrences.get(subject, 0) + 1
        return f"{subject} {occurrence}"

    def replay[T](self, step: str, kind: type[T]) -> T | None:
        return msgspec.convert(self._steps[step], kind) if step in self._steps else None

    def note(self, step: str, value: object) -> None:
        self._steps[step] = value
        self._unwritten.add(step)

    def write(self, transaction: Transaction, *, failed: bool = False) -> None:
        event, now = self.start.event, transaction.now
        start, failed_at = to_json(self.start), now if failed else None
        transaction.put(
            RunRow(self.run, event.conversation, event.requester, now, start, failed_at)
        )
        self._stored = True
        for step in (written := set(self._unwritten)):
            transaction.put(JournalRow(self.run, step, to_json(self._steps[step])))
        transaction.after_commit.append(lambda: self._unwritten.difference_update(written))

    async def keep_for_retry(self, transaction: Transaction) -> None:
        """What led to no tool call is asked anew: it may be the very answer that failed."""
        self._unwritten.clear()
        self.write(transaction, failed=True)
        await stop_awaiting_calls(transaction, self.run)

    async def begin(self, store: Store, turn: Turn, call: CallRow) -> None:
        """Store the call, and all that led to it, before it runs."""

        async def begin(transaction: Transaction) -> bool:
            held = turn.state.holder is not None
            if held and not await Conversation.under_lease(transaction, turn.state):
                return False
            # A `/retry` that crashes must find its run again, so a failed one stays failed.
            earlier = await transaction.get(RunRow, self.run)
            self.write(transaction, failed=bool(earlier and earlier.failed_at))
            transaction.put(call)
            return True

        if not await store.insist(begin):
            raise Revoked("the turn was stopped")
        self.calls[call.step] = call

    async def end(self, store: Store, call: CallRow, state: str, result: object = None) -> None:
        async def end(transaction: Transaction) -> None:
            stored = await transaction.get(CallRow, call.id)
            transaction.put(replace(stored or call, state=state, ended_at=transaction.now))
            if result is not None and await transaction.get(RunRow, self.run):
                transaction.put(JournalRow(self.run, call.step, to_json(result)))

        await store.insist(end)

    async def close(self, transaction: Transaction) -> None:
        if self._stored:
            await end_run(transaction, self.run)
