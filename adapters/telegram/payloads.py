"""What the adapter reads of the Bot API's objects. Decoding checks every type."""

from msgspec import Struct, field

UPDATE_KINDS = ("message", "callback_query")


class User(Struct):
    id: int
    first_name: str = ""
    last_name: str = ""
    username: str = ""
    is_bot: bool = False
    can_join_groups: bool = False
    can_read_all_group_messages: bool = False

    @property
    def name(self) -> str:
        return f"{self.first_name} {self.last_name}".strip() or self.username or str(self.id)


class Chat(Struct):
    id: int
    type: str
    title: str = ""
    username: str = ""
    is_direct_messages: bool = False


class Entity(Struct):
    type: str
    offset: int
    length: int
    url: str = ""
    language: str = ""
    user: User | None = None

    @property
    def end(self) -> int:
        return self.offset + self.length


class Media(Struct):
    file_id: str
    file_name: str = ""
    mime_type: str = ""
    file_size: int | None = None
    file_path: str = ""
    emoji: str = ""
    width: int = 0


class Location(Struct):
    latitude: float
    longitude: float


class Author(Struct):
    """Who first wrote a message that comes from another chat."""

    sender_user: User | None = None
    sender_user_name: str = ""
    sender_chat: Chat | None = None
    chat: Chat | None = None

    @property
    def name(self) -> str:
        if chat := self.sender_chat or self.chat:
            return chat.title
        return self.sender_user.name if self.sender_user else self.sender_user_name


class ExternalReply(Struct):
    origin: Author


class Passage(Struct):
    text: str


class Unread(Struct):
    """An object that matters only by being there."""


class Content(Struct, kw_only=True):
    """A message, without those that it points to."""

    message_id: int
    chat: Chat
    sender: User | None = field(name="from", default=None)
    sender_chat: Chat | None = None
    message_thread_id: int | None = None
    is_topic_message: bool = False
    is_automatic_forward: bool = False
    forward_origin: Author | None = None
    text: str = ""
    entities: tuple[Entity, ...] = ()
    caption: str = ""
    caption_entities: tuple[Entity, ...] = ()
    media_group_id: str = ""
    photo: tuple[Media, ...] = ()
    document: Media | None = None
    animation: Media | None = None
    audio: Media | None = None
    video: Media | None = None
    video_note: Media | None = None
    voice: Media | None = None
    sticker: Media | None = None
    location: Location | None = None
    checklist: Unread | None = None
    contact: Unread | None = None
    poll: Unread | None = None
    rich_message: Unread | None = None
    story: Unread | None = None
    forum_topic_created: Unread | None = None


class Message(Content, kw_only=True):
    reply_to_message: Content | None = None
    external_reply: ExternalReply | None = None
    quote: Passage | None = None
    migrate_to_chat_id: int | None = None
    migrate_from_chat_id: int | None = None


class Press(Struct):
    id: str
    sender: User = field(name="from")
    message: Content | None = None
    data: str = ""


class Update(Struct):
    update_id: int
    message: Message | None = None
    callback_query: Press | None = None


class Sent(Struct):
    message_id: int


class WebhookInfo(Struct):
    url: str
    pending_update_count: int = 0
    last_error_message: str = ""
    allowed_updates: tuple[str, ...] = UPDATE_KINDS
