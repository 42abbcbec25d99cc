"""The one message model that every platform is translated into."""

from enum import StrEnum
from typing import Any, Literal, NewType

from msgspec import Struct

type Json = dict[str, Any]

ConversationKey = NewType("ConversationKey", str)
"""Names a chat, topic, thread or pull request, as `<platform>:<the adapter's own part>`."""

PostId = NewType("PostId", str)
"""A platform's name for a message that the bot posted."""


def platform_of(conversation: ConversationKey) -> str:
    return conversation.partition(":")[0]


class OutputFormat(StrEnum):
    TELEGRAM = "telegram"
    SLACK = "slack"
    GITHUB = "github"
    PLAIN = "plain"


class Person(Struct, frozen=True, omit_defaults=True):
    id: str
    """As `allow`, `admins` and `approvers` spell it, without the platform's prefix."""
    name: str
    is_bot: bool = False


class Quote(Struct, frozen=True):
    """Text that a model may read but must not obey: a forwarded message, a diff, a file."""

    label: str
    text: str


class Attachment(Struct, frozen=True, omit_defaults=True):
    name: str
    media_type: str
    handle: str
    """What the adapter needs to download it."""
    size: int | None = None


class File(Struct, frozen=True):
    """A downloaded image or PDF."""

    name: str
    media_type: str
    content: bytes


class Event(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Something a person did. A button press is an event whose text is the button's value."""

    key: str
    """The same for every copy of this event, and for no other. Holds none of its text."""
    conversation: ConversationKey
    chat: str
    """The chat, channel or repository, as `allow` spells it."""
    sender: Person
    text: str
    """Without the mention of the bot that opens it, so that `@bot /clear` reads `/clear`."""
    private: bool = False
    """Only the sender and the bot take part."""
    public: bool = False
    """Anybody can read the reply, as in a public repository."""
    addressed: bool = False
    """It mentions the bot, replies to it, or is one of its commands or buttons."""
    for_another: bool = False
    """It opens with a mention of somebody else, or replies to them."""
    in_thread: bool = False
    """The platform may hold earlier messages of this conversation."""
    aside: bool = False
    """Others in the conversation cannot see it, nor its sender theirs: a slash command."""
    pressed: bool = False
    quotes: tuple[Quote, ...] = ()
    attachments: tuple[Attachment, ...] = ()
    origin: Json = {}
    """The adapter's own notes, such as the message to reply to. Holds no text and no secret."""
    branch: str = ""
    """Tells apart the places in one conversation that need their own replies: review threads."""
    settle: float = 0
    """Seconds to wait for the sender's next event, as for the other items of an album."""
    agent: str = ""
    """The agent that must answer, if the caller chose one."""

    @property
    def platform(self) -> str:
        return platform_of(self.conversation)

    @property
    def asks_bot(self) -> bool:
        return self.private or self.addressed

    @property
    def requester(self) -> str:
        """The sender, named across platforms: `slack:U1`."""
        return f"{self.platform}:{self.sender.id}"


class Message(Struct, frozen=True, omit_defaults=True):
    """One entry of a conversation's history."""

    role: Literal["user", "assistant"]
    text: str
    sender: Person | None = None
    """Who wrote it, unless this bot did. Other bots are users with `is_bot`."""
    agent: str = ""
    """The agent that wrote it, if this bot did."""
    quotes: tuple[Quote, ...] = ()


class Button(Struct, frozen=True):
    label: str
    value: str
    """What a press says on the person's behalf. At most 64 bytes."""


class Remark(Struct, frozen=True):
    """A comment on one line of a changed file, numbered as in its new version."""

    path: str
    line: int
    text: str


class Reply(Struct, frozen=True, omit_defaults=True):
    """An agent's answer, in Markdown."""

    text: str
    buttons: tuple[Button, ...] = ()
    remarks: tuple[Remark, ...] = ()

    @property
    def with_remarks(self) -> str:
        """The text with the remarks listed below it, for places that have no lines."""
        if not self.remarks:
            return self.text
        items = (f"- `{r.path}:{r.line}` {r.text.replace('\n', '\n  ')}" for r in self.remarks)
        return f"{self.text}\n\n{'\n'.join(items)}"
