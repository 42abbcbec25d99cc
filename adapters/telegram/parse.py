"""Turns an update into an event."""

import re
from collections.abc import Collection, Iterator

from turnpost.adapters.telegram import wording
from turnpost.adapters.telegram.files import attachment_of
from turnpost.adapters.telegram.keys import key_of
from turnpost.adapters.telegram.payloads import Content, Message, Press, Update, User
from turnpost.contracts.adapter import Moved, Parsed
from turnpost.foreign import read_json
from turnpost.messages import ConversationKey, Event, Person, Quote

# An album, or several messages forwarded together, arrives as one update for each item.
_SETTLE_SECONDS = 1.0
# So does a long paste, which the apps cut at a line's end before 4,096 characters.
_NEARLY_FULL = 3500
_COMMAND = re.compile(r"/(\w+)(?:@(\w+))?(?!\S)", re.ASCII)


def parse(body: bytes, bot: User, commands: Collection[str]) -> Parsed:
    update = read_json(body, Update)
    # Update ids start over after a week of silence, so each key has a second id.
    key = f"telegram:{bot.id}:{update.update_id}"
    if message := update.message:
        return _moved(message) or _said(f"{key}:{message.message_id}", message, bot, commands)
    if press := update.callback_query:
        return _pressed(f"{key}:{press.id}", press)
    return None


def _moved(message: Message) -> Moved | None:
    """Both the old chat and the new one get a notice, in either order."""
    old = message.migrate_from_chat_id or message.chat.id
    new = message.migrate_to_chat_id or message.chat.id
    return Moved(key_of(old), key_of(new), str(old), str(new)) if old != new else None


def _said(key: str, message: Message, bot: User, commands: Collection[str]) -> Event | None:
    chat, sender = message.chat, _sender_of(message)
    # A channel's inbox holds many people's private messages under one chat id.
    if sender is None or sender.id == str(bot.id) or chat.is_direct_messages:
        return None

    # Forwarded words are somebody else's: they mention, command and approve nothing.
    forwarded = message.forward_origin is not None
    said = wording.Wording("") if forwarded else wording.read(message, bot)
    text, calls_bot = said.text, said.mentions_bot
    replied = _replied_to(message)
    author = _sender_of(replied) if replied else None
    to_bot = author is not None and author.id == str(bot.id)
    to_another = author is not None and not to_bot and author.id != sender.id

    if command := _COMMAND.match(text):
        name, target = command.groups()
        if target and target.lower() != bot.username.lower():
            return None
        # Telegram's Start button sends /start, with any words that a link's author chose.
        text = "/help" if name == "start" else f"/{name}{text[command.end() :]}"
        calls_bot |= bool(target) or (name.lower() in commands and not to_another)

    attachments = [attachment_of(message)]
    if replied and (replied.photo or replied.document) and not replied.animation:
        attachments.append(attachment_of(replied))
    quotes = tuple(_quotes(message, replied))
    if not (text or calls_bot or quotes or attachments[0]):
        return None

    private = chat.type == "private"
    # One item of an album holds the caption, and with it any mention. The others must go along.
    to_another &= bool(text or not message.media_group_id)
    has_more = message.media_group_id or forwarded or len(message.text) > _NEARLY_FULL
    return Event(
        key=key,
        conversation=_conversation_of(message),
        chat=str(chat.id),
        sender=sender,
        text=text,
        private=private,
        public=_is_public(message),
        addressed=private or calls_bot or to_bot,
        for_another=not private and (said.opens_with_another or (to_another and not calls_bot)),
        quotes=quotes,
        attachments=tuple(filter(None, attachments)),
        origin={} if private else {"chat": chat.id, "message": message.message_id},
        settle=_SETTLE_SECONDS if has_more else 0,
    )


def _pressed(key: str, press: Press) -> Event | None:
    if not (message := press.message) or not press.data:
        return None
    return Event(
        key=key,
        conversation=_conversation_of(message),
        chat=str(message.chat.id),
        sender=_person(press.sender),
        text=press.data,
        private=message.chat.type == "private",
        public=_is_public(message),
        addressed=True,
        pressed=True,
        origin={"press": press.id},
    )


def _conversation_of(message: Content) -> ConversationKey:
    # Outside topics, `message_thread_id` names a chain of replies.
    return key_of(message.chat.id, message.message_thread_id if message.is_topic_message else None)


def _is_public(message: Content) -> bool:
    """Anybody can read a group that has a username, without joining it."""
    return message.chat.type != "private" and bool(message.chat.username)


def _person(user: User) -> Person:
    return Person(str(user.id), user.name, user.is_bot)


def _sender_of(message: Content) -> Person | None:
    # For anonymous admins and channels, `from` is one placeholder that all of them share.
    if chat := message.sender_chat:
        return Person(str(chat.id), chat.title or str(chat.id), message.is_automatic_forward)
    return _person(message.sender) if message.sender else None


def _replied_to(message: Message) -> Content | None:
    # In a topic, a message that replies to nothing points at the topic's opening notice.
    replied = message.reply_to_message
    return None if replied is None or replied.forum_topic_created else replied


def _quotes(message: Message, replied: Content | None) -> Iterator[Quote]:
    if (origin := message.forward_origin) and (text := wording.whole_text(message)):
        yield Quote(f"forwarded message from {origin.name}", text)
    if place := message.location:
        yield Quote("location, as latitude and longitude", f"{place.latitude}, {place.longitude}")
    if replied:
        author = replied.forward_origin or _sender_of(replied)
        source = f" from {author.name}" if author else ""
        if message.quote:
            yield Quote(f"quoted passage{source}", message.quote.text)
        elif text := wording.whole_text(replied):
            yield Quote(f"replied-to message{source}", text)
    elif message.external_reply and message.quote:
        yield Quote(f"quoted passage from {message.external_reply.origin.name}", message.quote.text)
