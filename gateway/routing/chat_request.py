"""The chat request: a conversation that its caller owns, as JSON."""

import re
from collections.abc import Sequence
from typing import Annotated, Literal
from uuid import uuid4

import msgspec
from msgspec import Meta, Struct

from turnpost.foreign import read_json
from turnpost.messages import ConversationKey, Event, Json, Message, Person
from turnpost.routing.addressing import EVERYBODY, BotNames, addressee, bot_names, prose

LARGEST = 4 * 2**20
CONVERSATION = ConversationKey("api:chat")
"""Whatever `source` says, so that a caller cannot pass for a platform's user."""

_SPEAKER = re.compile(r"^[ \t]*+\[([^\]\n]{1,80})\]:[ \t]*", re.MULTILINE)


class _Author(Struct):
    name: str = ""
    id: str | int = ""
    is_self: bool = False


class _Entry(Struct):
    role: Literal["user", "assistant"]
    content: str
    user: _Author | None = None
    agent: _Author | None = None
    # What the platform knew of the last message, and its text may not show.
    addressed: bool = False
    for_another: bool = False
    listening: bool = False


type _Entries = Annotated[list[_Entry], Meta(min_length=1)]


class _Request(Struct):
    messages: _Entries
    source: str | None = None


def parse_chat_request(body: bytes, bot_name: str) -> tuple[Event, list[Message]]:
    """The last message and those before it. Raises ValueError, naming the cause."""
    if len(body) > LARGEST:
        raise ValueError(f"the request is larger than {LARGEST // 2**20} MiB")
    try:
        request = read_json(body, _Request)
    except ValueError as error:
        raise ValueError(f"not a chat request: {error}") from None
    if not request.source and request.messages[-1].role != "user":
        raise ValueError('the last message of a private chat must have the role "user"')
    return _conversation(request.messages, bot_names(bot_name), private=not request.source)


def read_messages(messages: list[Json] | str, bot_name: str) -> tuple[Event, list[Message], bool]:
    """A shared conversation, and whether the bot listens there. A string is a transcript."""
    names = bot_names(bot_name)
    if isinstance(messages, str):
        entries = _from_transcript(messages, names)
    else:
        entries = msgspec.convert(messages, list[_Entry])
    return *_conversation(entries, names, private=False), entries[-1].listening


def write_messages(
    event: Event, history: Sequence[Message], bot_name: str, *, listening: bool
) -> list[Json]:
    def entry(text: str, sender: Person | None) -> Json:
        if sender is None:
            bot = {"name": bot_name, "id": bot_name, "is_self": True}
            return {"role": "assistant", "content": text, "agent": bot}
        role, field = ("assistant", "agent") if sender.is_bot else ("user", "user")
        return {"role": role, "content": text, field: {"name": sender.name, "id": sender.id}}

    # An event's text has lost the mention that opened it, which a channel router looks for.
    text = f"@{bot_name} {event.text}" if event.addressed else event.text
    known = {"addressed": event.addressed, "for_another": event.for_another, "listening": listening}
    return [*(entry(m.text, m.sender) for m in history), entry(text, event.sender) | known]


def _from_transcript(transcript: str, names: BotNames) -> list[_Entry]:
    opening, *pieces = _SPEAKER.split(transcript)
    entries = [_Entry("user", opening.strip())] if opening.strip() or not pieces else []
    for name, text in zip(pieces[::2], pieces[1::2], strict=True):
        role: Literal["user", "assistant"] = (
            "assistant" if name.lower() in names.spellings else "user"
        )
        entries.append(_Entry(role, text.strip(), _Author(name)))
    return entries


def _conversation(
    entries: Sequence[_Entry], names: BotNames, *, private: bool
) -> tuple[Event, list[Message]]:
    *history, last = (_message(entry, names) for entry in entries)
    sender = last.sender or Person("self", "this bot", is_bot=True)
    words = prose(last.text)
    addressed = not sender.is_bot and (entries[-1].addressed or names.mentioned(words))
    for_another = entries[-1].for_another or addressee(words) not in ("", *EVERYBODY)
    event = Event(
        key=f"api:{uuid4().hex}",
        conversation=CONVERSATION,
        chat="chat",
        sender=sender,
        text=names.without_opening_mention(last.text),
        private=private,
        addressed=addressed,
        for_another=for_another and not (addressed or private),
    )
    return event, history


def _message(entry: _Entry, names: BotNames) -> Message:
    author = entry.agent or entry.user or _Author()
    is_bot = entry.role == "assistant"
    if is_bot and (author.is_self or author.name.lower() in ("", *names.spellings)):
        return Message("assistant", entry.content)
    # It becomes a key in the store.
    identity = "".join(filter(str.isprintable, (str(author.id) or author.name)[:200])) or "user"
    return Message("user", entry.content, Person(identity, author.name or identity, is_bot))
