"""The fields of Slack's payloads that the adapter reads."""

from contextlib import suppress
from typing import Annotated

from msgspec import Meta, Raw, Struct, convert

from turnpost.messages import Json, Person

type Id = Annotated[str, Meta(pattern=r"\A[A-Z0-9]{1,64}\Z")]
type Timestamp = Annotated[str, Meta(pattern=r"\A[0-9]{1,16}\.[0-9]{1,16}\Z")]

_SPOKEN = frozenset((None, "file_share", "thread_broadcast", "me_message", "bot_message"))
_SLACKBOT = "USLACKBOT"


class Identity(Struct, frozen=True):
    """The bot, as `auth.test` describes it."""

    team_id: str
    user_id: str
    user: str
    bot_id: str | None = None
    team: str = ""


class Callback(Struct):
    type: str
    challenge: str = ""
    event: Raw = Raw()


class Kind(Struct):
    """Read first, since other kinds of event give the same fields other types."""

    type: str = "message"
    subtype: str | None = None

    @property
    def is_spoken(self) -> bool:
        """Somebody wrote it, unlike an edit, a deletion or a notice that someone joined."""
        return self.subtype in _SPOKEN and self.type in ("message", "app_mention")


class Upload(Struct):
    name: str | None = None
    title: str | None = None
    mimetype: str | None = None
    size: int | None = None
    url_private_download: str | None = None

    @property
    def label(self) -> str:
        return self.name or self.title or "file"


class BotProfile(Struct):
    name: str | None = None


class Metadata(Struct):
    event_type: str = ""
    event_payload: Json = {}


class Posted(Kind, kw_only=True):
    """A message, as events and the history methods both give it."""

    ts: Timestamp
    text: str | None = None
    user: Id | None = None
    bot_id: Id | None = None
    bot_profile: BotProfile | None = None
    username: str | None = None
    thread_ts: Timestamp | None = None
    parent_user_id: str | None = None
    edited: Json | None = None
    files: list[Upload] | None = None
    attachments: list[Json] | None = None
    blocks: Raw = Raw()
    """Left undecoded, since a person's `text` says the same."""
    metadata: Metadata | None = None

    def uploads(self) -> list[Upload]:
        """Its own files, then those of the messages that it forwards."""
        uploads = [*self.files] if self.files else []
        for attachment in self.attachments or ():
            with suppress(ValueError):
                uploads += convert(attachment.get("files", ()), list[Upload])
        return uploads

    def is_by(self, bot: Identity) -> bool:
        return self.user == bot.user_id or (self.bot_id is not None and self.bot_id == bot.bot_id)

    def author(self) -> Person | None:
        """People are named by their id, which is all that a message holds."""
        if not (author := self.user or self.bot_id):
            return None
        if self.bot_id or author == _SLACKBOT:
            name = self.username or (self.bot_profile and self.bot_profile.name) or author
            return Person(author, name, is_bot=True)
        return Person(author, author)


class MessageEvent(Posted, kw_only=True):
    channel: Id


class Stop(Struct):
    """A click on the stop button that Slack shows beside an agent's status."""

    channel: Id
    thread_ts: Timestamp
    event_ts: Timestamp
    user: Id


class Command(Struct):
    command: str
    channel_id: Id
    user_id: Id
    trigger_id: Annotated[str, Meta(min_length=1, max_length=200)]
    text: str = ""


class Named(Struct):
    id: Id


class Action(Struct):
    action_id: str
    action_ts: Timestamp
    value: str = ""


class Press(Struct):
    user: Named
    actions: Annotated[list[Action], Meta(min_length=1)]
    channel: Named | None = None
    message: Posted | None = None
