"""Who may use the bot: the config's lists, paired admins, and the platform's own roles."""

import hashlib
import re
import secrets

from turnpost.contracts.capabilities import Role
from turnpost.messages import ConversationKey, Event, Person
from turnpost.platforms import Platform
from turnpost.store import Transaction, notes
from turnpost.store.rows import IgnoredRow, Note
from turnpost.store.sql import Query, matching

PAIRING_SECONDS = 15 * 60

# 12 of these make 59 bits, which nobody guesses in 15 minutes. None looks like another.
_CODE_LETTERS = "ABCDEFGHJKMNPQRSTUVWXYZ23456789"
_CODE = re.compile(r"\b[A-Z2-9]{4}-[A-Z2-9]{4}-[A-Z2-9]{4}\b", re.IGNORECASE)
_IGNORED = Query(
    IgnoredRow, IgnoredRow.table.select().where(matching(IgnoredRow, "conversation", "person"))
)


class Access:
    def __init__(self) -> None:
        self._notes: dict[str, Note] = {}

    async def refresh(self, transaction: Transaction) -> None:
        """Learn of the pairings and moved chats that any replica has stored."""
        self._notes = await notes.read_all(transaction)

    def listed_chat(self, platform: Platform, chat: str) -> str:
        """The id that the config knows it by, which is the old one if the chat has moved."""
        moved = self._notes.get(f"moved {platform.name}:{chat}")
        settings = platform.settings
        return moved.value if moved and chat not in (*settings.allow, *settings.deny) else chat

    def refusal(self, platform: Platform, person: Person, chat: str) -> str:
        """Why the person is not admitted in this chat, or nothing if they are."""
        settings = platform.settings
        if settings.denies(person.id, chat):
            return "denied"
        if self._is_paired(platform, person):
            return ""
        return "" if settings.allows("" if person.is_bot else person.id, chat) else "not allowed"

    async def role(self, platform: Platform, event: Event) -> Role:
        """Of an admitted sender. May ask the platform, and so may raise."""
        sender = event.sender
        if sender.id in platform.settings.admins or self._is_paired(platform, sender):
            return Role.ADMIN
        return await platform.roles.role_of(event) if platform.roles else Role.USER

    def admits_nobody(self, platform: Platform) -> bool:
        paired = any(key.startswith(f"{notes.ADMIN}{platform.name}:") for key in self._notes)
        return not (platform.settings.allow or platform.settings.admins or paired)

    def pair(self, transaction: Transaction, platform: Platform, event: Event) -> bool:
        """Make the sender an admin, if the text holds a live code. Call `refresh` first."""
        match = None if event.sender.is_bot else _CODE.search(event.text)
        code = match and self._notes.get(_code_key(match[0]))
        if not code or code.at < transaction.now or not self.admits_nobody(platform):
            return False
        transaction.delete(Note, code.key)
        transaction.put(Note(f"{notes.ADMIN}{event.requester}", event.sender.name, transaction.now))
        return True

    def _is_paired(self, platform: Platform, person: Person) -> bool:
        return f"{notes.ADMIN}{platform.name}:{person.id}" in self._notes


async def new_pairing_code(transaction: Transaction) -> str:
    for note in (await notes.read_all(transaction)).values():
        if note.key.startswith("code ") and note.at < transaction.now:
            transaction.delete(Note, note.key)
    code = "-".join("".join(secrets.choice(_CODE_LETTERS) for _ in range(4)) for _ in range(3))
    transaction.put(Note(_code_key(code), "", transaction.now + PAIRING_SECONDS))
    return code


async def count_ignored(
    transaction: Transaction, conversation: ConversationKey, person: str, reason: str
) -> None:
    earlier = await transaction.select(
        IgnoredRow, _IGNORED, conversation=conversation, person=person
    )
    events = earlier[0].events + 1 if earlier else 1
    transaction.put(IgnoredRow(conversation, person, reason, transaction.now, events))


def _code_key(code: str) -> str:
    return f"code {hashlib.sha256(code.upper().encode()).hexdigest()}"
