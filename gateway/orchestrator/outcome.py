"""Collects what a turn decides, and writes it all in the one transaction that ends the turn."""

import asyncio
from collections.abc import Awaitable, Callable

from turnpost.messages import Event, Message, PostId, Quote, Remark, Reply
from turnpost.orchestrator.budget import Budget
from turnpost.orchestrator.journal import Journal
from turnpost.orchestrator.progress import Progress
from turnpost.orchestrator.services import Services
from turnpost.platforms import Platform
from turnpost.secrets import redact
from turnpost.store import Transaction, meters
from turnpost.store.conversation import Conversation
from turnpost.store.history import Entry
from turnpost.store.rows import TurnRow
from turnpost.store.steps import Turn
from turnpost.store.transaction import storable, to_json

_REMEMBERED_QUOTE = 8_000
_RENDERED_IN_PLACE = 20_000


class Outcome:
    def __init__(self, services: Services, turn: Turn, platform: Platform) -> None:
        first = turn.rows[0]
        self.services, self.turn, self.platform = services, turn, platform
        self.event = turn.event
        self.record = TurnRow(first.conversation, first.seq, first.ref, first.person, first.at)
        self.model = Budget(services.model, services.settings.limits, turn, self.record)
        self.progress = Progress(services, turn, platform)
        self.owes_reply = turn.event.asks_bot
        self.request: Event | None = None
        """The person's message, if it goes into history."""
        self.earlier: list[Entry] = []
        """What the platform's thread held before it."""
        self.reply: Reply | None = None
        self.remembered_reply = ""
        self.addressee = first.person
        """Whose request the reply answers. Somebody else may have approved it."""
        self.author = ""
        """The agent that wrote the reply, and so gets its follow-ups."""
        self.contents: list[bytes] = []
        """Each part, as JSON."""
        self.replaces: PostId | None = None
        self.approval: str | None = None
        self.changes: list[Callable[[Conversation], Awaitable[object]]] = []
        self.closes: Journal | None = None
        """The run that is over."""
        self.continues = False
        """The event gets another turn once these parts are sent."""

    def say(self, reply: Reply | str) -> None:
        """Set the reply. It goes into history only through `remembered_reply`."""
        self.reply = reply = clean(Reply(reply) if isinstance(reply, str) else reply)
        self.contents = self._render(reply)

    async def say_at_length(self, reply: Reply) -> None:
        """For text of any size, which can take seconds to render: other turns must go on."""
        reply = clean(reply)
        if len(reply.text) > _RENDERED_IN_PLACE or reply.remarks:
            contents = await asyncio.to_thread(self._render, reply)
        else:
            # Between these pauses all turns that are ready render back to back, and so find the
            # renderer's code in the processor's caches.
            await asyncio.sleep(0)
            contents = self._render(reply)
            await asyncio.sleep(0)
        self.reply, self.contents = reply, contents

    async def apply(self, conversation: Conversation) -> None:
        for change in self.changes:
            await change(conversation)
        if self.contents:
            replaces = self.replaces or self.progress.take_draft(conversation)
            conversation.post(
                self.contents, self.addressee, self.event.origin, replaces, self.approval
            )
        if self.continues:
            conversation.row.attempts = 0
            return
        await self.services.steps.end_turn(conversation, self.turn, self.record, self._said())
        if self.record.outcome != "refused":
            await self.account(conversation.transaction)

    async def account(self, transaction: Transaction) -> None:
        if self.closes:
            await self.closes.close(transaction)
        transaction.put(self.record)
        await meters.spend(transaction, self.record.person, self.model.spent)

    def _render(self, reply: Reply) -> list[bytes]:
        return [to_json(content) for content in self.platform.render(reply, self.event)]

    def _said(self) -> list[Entry]:
        said, person = [*self.earlier], self.record.person
        if request := self.request:
            quotes = tuple(map(_shortened, request.quotes))
            said.append((person, Message("user", request.text, request.sender, quotes=quotes)))
        if self.remembered_reply:
            agent = self.author or self.record.agent
            said.append((self.addressee, Message("assistant", self.remembered_reply, agent=agent)))
        return said


def clean(reply: Reply) -> Reply:
    remarks = [Remark(r.path, r.line, storable(redact(r.text))) for r in reply.remarks]
    return Reply(storable(redact(reply.text)), reply.buttons, tuple(remarks))


def _shortened(quote: Quote) -> Quote:
    """A whole log file in history would be paid for again in each of the next turns."""
    if len(quote.text) <= _REMEMBERED_QUOTE:
        return quote
    return Quote(f"{quote.label} (only its start is kept)", quote.text[:_REMEMBERED_QUOTE])
