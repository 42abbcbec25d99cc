"""What a platform must provide. `capabilities` has what it may add."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from msgspec import Struct, json

from turnpost.contracts.settings import PlatformSettings
from turnpost.http import Http
from turnpost.logs import Explained
from turnpost.messages import ConversationKey, Event, Json, OutputFormat, PostId, Reply


class Webhook(Struct, frozen=True):
    headers: Mapping[str, str]
    """Looked up without regard to case."""
    body: bytes


class Handshake(Struct, frozen=True):
    """The platform wants this text as the body of the answer."""

    text: str


class Moved(Struct, frozen=True):
    """A chat has a new id. Its history and its place on the allow list follow it."""

    old: ConversationKey
    new: ConversationKey
    old_chat: str
    new_chat: str


type Parsed = Event | Moved | Handshake | None


class Part(Struct, frozen=True):
    """One platform message of a reply."""

    id: str
    """The same on every try. Hide it in the post; `find` must check the author as well."""
    conversation: ConversationKey
    content: Json
    """One item of what `render` returned; once stored, read back as `Adapter.content_type`."""
    origin: Json
    """That of the event it answers. Empty when the bot speaks first."""
    created_at: float
    index: int = 0
    """Its place in the reply."""
    replaces: PostId | None = None
    """A post to edit into this part, buttons included. If that post is gone, post anew."""

    def decoded(self) -> Json:
        """The content with no field left as JSON, whatever the adapter's `content_type`."""
        content: Json = json.decode(json.encode(self.content))
        return content


class Rate(Struct, frozen=True):
    """At most `posts` in `seconds`, among all conversations that name the same `scope`."""

    scope: str
    posts: int
    seconds: float


class Throttled(Explained):
    """The platform did not take the part, and asks for a pause."""

    def __init__(self, seconds: float, scope: str = "") -> None:
        super().__init__(f"rate limited for {seconds:g} s")
        self.seconds = seconds
        self.scope = scope
        """The scope of a `Rate`, if the pause binds more than this conversation."""


class Refused(Explained):
    """The platform will never take this. The message says why, and the fix if there is one."""


class BadFormatting(Explained):
    """The platform refused the formatting. `plain` holds the same words without it."""

    def __init__(self, reason: str, plain: Sequence[Json]) -> None:
        super().__init__(reason)
        self.plain = plain


class Adapter[Settings: PlatformSettings](ABC):
    """Registered in the `turnpost.adapters` entry-point group, under its section's name."""

    name: ClassVar[str]
    settings_type: ClassVar[type[PlatformSettings]] = PlatformSettings
    output_format: ClassVar[OutputFormat] = OutputFormat.PLAIN
    key_pattern: ClassVar[str] = r"[\w.:/-]+"
    """What follows `<name>:` in a conversation's key."""
    key_form: ClassVar[str] = ""
    """The same for people to read, as in `<chat>[:<topic>]`."""
    content_type: ClassVar[Any] = dict
    """What a stored part is read back as. A `TypedDict` leaves its `msgspec.Raw` fields as JSON,
    and drops the fields that it does not name."""
    needs_mention: ClassVar[bool] = False
    """Only messages that mention the bot become events."""
    may_be_public: ClassVar[bool] = False
    """Anybody might read a conversation of which only the key is known."""

    handle = ""
    """The bot's name on the platform, once known."""

    def __init__(self, settings: Settings, http: Http) -> None:
        self.settings = settings
        self.http = http

    @abstractmethod
    def verify(self, webhook: Webhook, now: float) -> bool:
        """Whether the platform sent it. Always false while no secret is set."""

    @abstractmethod
    def parse(self, webhook: Webhook) -> Parsed:
        """None for what needs no turn, the bot's own posts included. ValueError if malformed."""

    @classmethod
    @abstractmethod
    def render(cls, reply: Reply) -> list[Json]:
        """The content of each part, in order."""

    @abstractmethod
    async def send(self, part: Part) -> PostId:
        """Try once.

        Raises `Throttled`, `Refused` or `BadFormatting`; `http.Unreachable` if it surely was not
        posted and another try may work; `http.Unanswered` if it may have been posted.
        """

    def chat_of(self, conversation: ConversationKey) -> str:
        """The chat that it belongs to, as `allow` spells it."""
        return conversation.split(":")[1]

    def rates(self, conversation: ConversationKey) -> Sequence[Rate]:
        return ()


type AnyAdapter = Adapter[Any]
