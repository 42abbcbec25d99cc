"""What an adapter may add to its four methods. Each is used if the adapter has it.

Calls that fail raise `Refused`, `Throttled` or `http.NetworkError`; the caller carries on without.
"""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import ClassVar, Protocol, runtime_checkable

from turnpost.contracts.adapter import Parsed, Part
from turnpost.http import Http
from turnpost.logs import Explained
from turnpost.messages import Attachment, Event, Json, Message, PostId, Quote, Reply


@runtime_checkable
class Starts(Protocol):
    async def start(self, webhook_url: str, commands: Mapping[str, str]) -> None:
        """Learn the bot's identity, before any `parse`, and register what the platform needs.

        `webhook_url` is empty without a public URL. `commands` maps names to descriptions.
        `Refused` stops start-up; after a network error it is called again.
        """


class NotStored(Explained):
    """The store cannot take the event now, so the platform must not be told that it arrived."""


type Accept = Callable[[Parsed], Awaitable[None]]
"""Returns once the event is stored, or raises `NotStored`. Events keep the order of the calls."""


@runtime_checkable
class Listens(Protocol):
    """Receives events without a public URL."""

    one_listener: ClassVar[bool]
    """The platform allows only one replica to listen at a time."""

    @property
    def listening(self) -> bool:
        """Whether the settings ask for it."""

    async def listen(self, accept: Accept) -> None:
        """Run until cancelled, outlasting network errors. Confirm only what `accept` took."""


@runtime_checkable
class Recovers(Protocol):
    async def recover(self, since: float) -> int:
        """Have the platform resend the webhooks that failed since then; return how many."""


@runtime_checkable
class FindsPosts(Protocol):
    async def find(self, part: Part) -> PostId | None:
        """The bot's own post of this part, if an earlier try made one."""


@runtime_checkable
class ShowsProgress(Protocol):
    async def show_progress(self, event: Event) -> None:
        """Show that the bot is at work, until cancelled; then take down what would linger."""


@runtime_checkable
class Streams(Protocol):
    preview_seconds: ClassVar[float]
    """The shortest pause between two previews."""

    async def preview(self, event: Event, part: Part) -> PostId | None:
        """Show an unfinished answer, editing `part.replaces` if that is set.

        Returns the post that the finished answer must replace, or None if the preview fades by
        itself. `FindsPosts.find` must see a post made here.
        """


@runtime_checkable
class AcknowledgesPresses(Protocol):
    async def acknowledge(self, event: Event) -> None:
        """Stop the spinner on a pressed button."""


@runtime_checkable
class NamesPeople(Protocol):
    async def name_people(self, event: Event) -> Event:
        """Replace ids with names, in the sender and the text. Cached, and never raises."""


@runtime_checkable
class ReadsThread(Protocol):
    async def read_thread(self, event: Event) -> Sequence[Message]:
        """What came before the event, oldest first. The caller drops people who are not allowed."""


@runtime_checkable
class Briefs(Protocol):
    async def brief(self, event: Event, since: float) -> Sequence[Quote]:
        """What the conversation is about, such as a pull request, saying what was left out.

        Holds comments only if written after `since`, by people who may use the bot. Never raises.
        """


class Role(IntEnum):
    NONE = 0
    USER = 1
    """May use the bot."""
    MODERATOR = 2
    """May also clear a shared conversation."""
    ADMIN = 3
    """May also approve and stop what others asked for."""


@runtime_checkable
class ChecksRole(Protocol):
    async def role_of(self, event: Event) -> Role:
        """What the platform lets the sender do here."""


@runtime_checkable
class IssuesTokens(Protocol):
    async def token_for(self, event: Event) -> str:
        """The narrowest platform token that serves this turn."""


@runtime_checkable
class Downloads(Protocol):
    async def download(self, attachment: Attachment, limit: int) -> bytes:
        """Raises `Refused`, with words fit for the sender, past `limit` bytes or if it is gone."""


@runtime_checkable
class PostsReviews(Protocol):
    def render_review(self, reply: Reply, event: Event) -> list[Json] | None:
        """Parts that put each remark on its line, or None where there are no lines."""


@runtime_checkable
class Previews(Protocol):
    @classmethod
    def as_html(cls, content: Json) -> str:
        """A part roughly as the platform shows it, with all text escaped and nothing loaded."""


@dataclass(frozen=True, slots=True)
class Finding:
    subject: str
    detail: str
    fix: str = ""
    """Empty when all is well."""


@runtime_checkable
class Diagnoses(Protocol):
    async def diagnose(self, webhook_url: str) -> Sequence[Finding]:
        """Check tokens, scopes and webhooks, changing nothing. Needs no `start`; never raises."""


class Wizard(Protocol):
    """The person who runs `turnpost init`."""

    bot_name: str
    webhook_url: str
    """Empty without a public URL."""

    def say(self, text: str) -> None: ...

    def given(self, setting: str) -> str:
        """What a flag or the environment set it to, or nothing."""

    def ask(self, setting: str, question: str, *, default: str | None = None) -> str:
        """What was `given`, else the answer, which is hidden if the setting is a secret."""

    def open(self, url: str) -> None:
        """Show a link, and open it in the browser if there is one."""


@runtime_checkable
class GuidesSetup(Protocol):
    @classmethod
    async def set_up(cls, wizard: Wizard, http: Http) -> Json:
        """Walk through creating the bot, and return its section's settings as plain values."""
