"""Translates messages, slash commands and button presses into events."""

from collections.abc import Collection
from dataclasses import dataclass
from urllib.parse import parse_qsl

import msgspec

from turnpost.adapters.slack import text
from turnpost.adapters.slack.keys import is_direct, key_of
from turnpost.adapters.slack.payloads import (
    Callback,
    Command,
    Identity,
    Kind,
    MessageEvent,
    Press,
    Stop,
    Upload,
)
from turnpost.contracts.adapter import Handshake, Parsed
from turnpost.foreign import read_json
from turnpost.messages import Attachment, Event, Json, Person

BUTTON_PREFIX = "turnpost_"
"""Opens the `action_id` of the bot's own buttons."""

_MOST_FORM_FIELDS = 100
_COMMANDS_WITH_TEXT = ("classify",)


@dataclass(frozen=True, slots=True)
class Parser:
    """Keys name the bot's own team: in a shared channel, payloads may name the sender's."""

    bot: Identity
    commands: Collection[str]

    def webhook(self, body: bytes) -> Parsed:
        if body.lstrip().startswith(b"{"):
            return self.payload("events_api", body)
        form = dict(parse_qsl(body.decode(), max_num_fields=_MOST_FORM_FIELDS))
        if "payload" in form:
            return self.payload("interactive", form["payload"].encode())
        return None if "ssl_check" in form else self._command(msgspec.convert(form, Command))

    def payload(self, kind: str, body: bytes) -> Parsed:
        """`kind` is the type of the envelope that carries such a payload in Socket Mode."""
        try:
            match kind:
                case "events_api":
                    return self._callback(read_json(body, Callback))
                case "interactive" if read_json(body, Kind).type == "block_actions":
                    return self._press(read_json(body, Press))
                case "slash_commands":
                    return self._command(read_json(body, Command))
                case _:
                    return None
        except RecursionError:
            raise ValueError("the blocks are nested too deeply") from None

    def _callback(self, callback: Callback) -> Parsed:
        if callback.type != "event_callback":
            return Handshake(callback.challenge) if callback.type == "url_verification" else None
        kind = read_json(callback.event, Kind)
        if kind.type == "agent_session_stopped":
            stop = read_json(callback.event, Stop)
            serial = f"{stop.event_ts}:{stop.user}"
            return self._act(serial, stop.channel, stop.thread_ts, stop.user, "/stop", {})
        return self._message(read_json(callback.event, MessageEvent)) if kind.is_spoken else None

    def _message(self, message: MessageEvent) -> Event | None:
        bot, channel, sender = self.bot, message.channel, message.author()
        # An edit of a mention arrives as another `app_mention`.
        if sender is None or message.edited is not None or message.is_by(bot):
            return None
        source, private = message.text or "", is_direct(channel)
        opening, rest = text.opening_mention(source)
        if opening == bot.user_id:
            source, addressed = rest, True
        else:
            replies = message.parent_user_id == bot.user_id and not opening
            addressed = private or replies or text.mentions(source, bot.user_id)
        thread = message.thread_ts or ("" if private else message.ts)
        return Event(
            # Not `event_id`: a mention arrives as two events, `message` and `app_mention`.
            key=f"slack:{bot.team_id}:{channel}:{message.ts}",
            conversation=key_of(bot.team_id, channel, thread),
            chat=channel,
            sender=sender,
            text=text.whole_text(message) if sender.is_bot else text.readable(source, bot),
            private=private,
            addressed=addressed,
            for_another=not private and opening not in ("", bot.user_id),
            in_thread=thread not in ("", message.ts),
            quotes=text.quotes(message) if message.attachments and not sender.is_bot else (),
            attachments=tuple(map(_attachment, message.uploads())),
            origin={"ts": message.ts},
        )

    def _command(self, command: Command) -> Event:
        name = command.command.removeprefix("/")
        words = text.readable(command.text, self.bot).strip()
        first, *rest = words.split(maxsplit=1) or ["help"]
        first = first.lower()
        if name in self.commands:
            words = f"/{name} {words}".rstrip()
        # Only a command's name alone, or `/turnpost why is the build red?` would run `/why`.
        elif first in self.commands and (not rest or first in _COMMANDS_WITH_TEXT):
            words = " ".join([f"/{first}", *rest])
        user = command.user_id
        event = self._act(command.trigger_id, command.channel_id, "", user, words, {"user": user})
        # It may be typed where the bot is no member, even between two people, and then each of
        # them is answered in private.
        return msgspec.structs.replace(event, aside=True)

    def _press(self, press: Press) -> Event | None:
        action, post, user = press.actions[0], press.message, press.user.id
        if not (post and press.channel and action.action_id.startswith(BUTTON_PREFIX)):
            return None
        # A post outside any thread gets its own `ts` as `thread_ts` once somebody replies to it.
        thread = post.thread_ts if post.thread_ts and post.thread_ts != post.ts else ""
        serial, origin = f"{action.action_ts}:{user}", {"ts": post.ts}
        event = self._act(serial, press.channel.id, thread, user, action.value, origin)
        return msgspec.structs.replace(event, pressed=True)

    def _act(
        self, serial: str, channel: str, thread: str, user: str, words: str, origin: Json
    ) -> Event:
        return Event(
            key=f"slack:{self.bot.team_id}:{channel}:{serial}",
            conversation=key_of(self.bot.team_id, channel, thread),
            chat=channel,
            sender=Person(user, user),
            text=words,
            private=is_direct(channel),
            addressed=True,
            in_thread=bool(thread),
            origin=origin,
        )


def _attachment(upload: Upload) -> Attachment:
    media_type = upload.mimetype or "application/octet-stream"
    return Attachment(upload.label, media_type, upload.url_private_download or "", upload.size)
