"""Admits events and commits them to the inbox. Only then may the platform be told."""

import asyncio
from contextlib import suppress

from msgspec.structs import replace

from turnpost.access import Access, count_ignored
from turnpost.background import Background
from turnpost.contracts.adapter import Moved, Parsed
from turnpost.contracts.capabilities import NotStored, Role
from turnpost.dispatch import Dispatcher
from turnpost.logs import Explained, log
from turnpost.messages import Event, Quote, platform_of
from turnpost.platforms import Platform, Platforms
from turnpost.secrets import redact
from turnpost.store import Store, StoreError, Transaction
from turnpost.store.conversation import Conversation, Kind
from turnpost.store.rows import ConversationRow, Note, Receipt
from turnpost.store.steps import Steps
from turnpost.store.transaction import Reads
from turnpost.syntax import answer_in, command_in

LONGEST_TEXT = 1_000_000
_LONGEST_KEY = 300
_PAIRED = "You are now an admin of this bot. Send `/help` to see what it can do."


class Intake:
    def __init__(
        self,
        platforms: Platforms,
        store: Store,
        steps: Steps,
        dispatcher: Dispatcher,
        access: Access,
        background: Background,
    ) -> None:
        self._platforms = platforms
        self._store = store
        self._steps = steps
        self._dispatcher = dispatcher
        self._access = access
        self._background = background

    async def accept(self, parsed: Parsed) -> None:
        """Raises `NotStored`."""
        try:
            if isinstance(parsed, Event):
                await self._accept(parsed)
            elif isinstance(parsed, Moved):
                await self._store.write(lambda transaction: self._move(transaction, parsed))
        except StoreError as error:
            raise NotStored(str(error)) from None

    async def speak_first(self, event: Event, kind: Kind) -> None:
        """Store an event of the operator's own. Raises `StoreError`."""

        async def store(transaction: Transaction) -> None:
            if await _is_first_copy(transaction, event):
                await self._enqueue(transaction, event, kind)

        await self._store.write(store, self._reads(event))

    async def _accept(self, event: Event) -> None:
        if problem := unfit(event):
            log.warning("event refused", platform=event.platform, reason=problem)
            return
        platform, event = self._platforms[event.platform], _without_secrets(event)
        kind, role = _kind_of(event, platform.adapter.handle), Role.NONE
        if kind is Kind.INTERRUPT and not self._refusal(platform, event):
            # Without a role the command waits its turn, where the role is asked for again.
            with suppress(Explained, TimeoutError):
                async with asyncio.timeout(2):
                    role = await self._access.role(platform, event)

        async def store(transaction: Transaction) -> None:
            if refusal := self._refusal(platform, event):
                await self._access.refresh(transaction)  # another replica may have paired them
                refusal = self._refusal(platform, event)
            if refusal:
                await self._turn_away(transaction, platform, event, refusal)
            elif await _is_first_copy(transaction, event):
                chat = self._access.listed_chat(platform, event.chat)
                listed = event if chat == event.chat else replace(event, chat=chat)
                await self._enqueue(transaction, listed, kind, role)

        await self._store.write(store, self._reads(event))
        if event.pressed and platform.buttons:
            self._background.start(platform.buttons.acknowledge(event))

    def _refusal(self, platform: Platform, event: Event) -> str:
        chat = self._access.listed_chat(platform, event.chat)
        return self._access.refusal(platform, event.sender, chat)

    def _reads(self, event: Event) -> Reads:
        turn_reads = self._steps.reads(event.requester)
        return ((ConversationRow, event.conversation), (Receipt, event.key), *turn_reads)

    async def _enqueue(
        self, transaction: Transaction, event: Event, kind: Kind, role: Role = Role.NONE
    ) -> None:
        conversation = await Conversation.open(transaction, event.conversation)
        stopped = 0
        if role:
            handle = self._platforms[event.platform].adapter.handle
            stopped = await _cut_ahead(conversation, event, handle, role)
        conversation.enqueue(event, kind, stopped)
        await self._dispatcher.assign(conversation)

    async def _turn_away(
        self, transaction: Transaction, platform: Platform, event: Event, refusal: str
    ) -> None:
        if refusal != "denied" and self._access.pair(transaction, platform, event):
            await self._access.refresh(transaction)
            await _is_first_copy(transaction, event)
            welcome = replace(event, text=_PAIRED, quotes=(), attachments=())
            await self._enqueue(transaction, welcome, Kind.POST)
        else:
            await count_ignored(transaction, event.conversation, event.requester, refusal)

    async def _move(self, transaction: Transaction, moved: Moved) -> None:
        platform = self._platforms[platform_of(moved.old)]
        settings, key = platform.settings, f"moved {platform.name}:{moved.new_chat}"
        known = await transaction.get(ConversationRow, moved.old)
        listed = moved.old_chat in (*settings.allow, *settings.deny)
        if (known or listed) and not await transaction.get(Note, key):
            transaction.put(Note(key, moved.old_chat, transaction.now))
            successor = await Conversation.open(transaction, moved.new)
            await successor.inherit(await Conversation.open(transaction, moved.old))
            await self._access.refresh(transaction)


async def _is_first_copy(transaction: Transaction, event: Event) -> bool:
    if await transaction.get(Receipt, event.key):
        return False
    transaction.put(Receipt(event.key, transaction.now))
    return True


async def _cut_ahead(conversation: Conversation, event: Event, handle: str, role: Role) -> int:
    """Take away the work in front of a `/stop` or `/clear`, so that its turn comes at once."""
    command = command_in(event, handle)
    if command and command.name == "stop":
        return await conversation.stop(None if role is Role.ADMIN else event.requester)
    if event.private or role >= Role.MODERATOR:
        await conversation.drop_parts()
        await conversation.stop(None)
    return 0


def _kind_of(event: Event, handle: str) -> Kind:
    if event.sender.is_bot:
        return Kind.MESSAGE
    if command := command_in(event, handle):
        return Kind.INTERRUPT if command.name in ("stop", "clear") else Kind.COMMAND
    return Kind.ANSWER if event.pressed or answer_in(event, handle) else Kind.MESSAGE


def unfit(event: Event) -> str:
    for key in (event.key, event.conversation, event.sender.id):
        if len(key) > _LONGEST_KEY or not key.isprintable():
            return f"a key or id is unprintable or longer than {_LONGEST_KEY} characters"
    if len(event.text) + sum(len(quote.text) for quote in event.quotes) > LONGEST_TEXT:
        return f"the text is longer than {LONGEST_TEXT:,} characters"
    return ""


def _without_secrets(event: Event) -> Event:
    quotes = event.quotes and tuple(Quote(each.label, redact(each.text)) for each in event.quotes)
    return replace(event, text=redact(event.text), quotes=quotes)
