"""A stand-in for Telegram: people write here, and its API takes the bot's answers."""

import re
import zlib
from typing import override

import msgspec
from multidict import CIMultiDict

from turnpost.contracts.adapter import Webhook
from turnpost.messages import Button, ConversationKey, Json
from turnpost.testing.platform import Post
from turnpost.testing.telegram_api import BOT, TOKEN, FakeTelegramApi, utf16_units

WEBHOOK_SECRET = "fake-telegram-secret"

_FIRST_GROUP = -1_000_000_000_000
_MARKED = re.compile(r"(?<![\w/@])(?:(?P<mention>@\w{4,})|(?P<bot_command>/\w+(?:@\w+)?)(?!/))")


class FakeTelegram(FakeTelegramApi):
    """The bot is `@turnbot`."""

    @override
    def settings(self, listening: bool = False) -> Json:
        section = {"token": TOKEN, "api_url": self.url, "allow": ["*"]}
        return section if listening else section | {"webhook_secret": WEBHOOK_SECRET}

    @override
    def person_id(self, name: str) -> str:
        # Above every private chat's id, so that allowing a person allows no chat.
        return str(2**32 + zlib.crc32(name.encode()))

    @override
    def conversation(self, number: int = 1, *, shared: bool = False) -> ConversationKey:
        return ConversationKey(f"telegram:{_FIRST_GROUP - number if shared else 10_000 + number}")

    @override
    def message(
        self,
        text: str,
        conversation: ConversationKey | None = None,
        *,
        sender: str = "ana",
        mention: bool = True,
    ) -> Webhook:
        message = self._envelope(conversation, self._user(sender))
        text = _addressed(text, message) if mention else text
        return self.update(message=message | {"text": text, "entities": _entities(text)})

    def upload(
        self,
        name: str,
        content: bytes,
        media_type: str,
        text: str = "",
        conversation: ConversationKey | None = None,
        *,
        sender: str = "ana",
    ) -> Webhook:
        """A file with `text` as its caption, which in a group opens with the bot's mention."""
        message = self._envelope(conversation, self._user(sender))
        file_id = f"file-{message['message_id']}"
        self.files[file_id] = content
        file = {"file_id": file_id, "file_unique_id": file_id, "file_size": len(content)}
        message["document"] = file | {"file_name": name, "mime_type": media_type}
        if caption := _addressed(text, message):
            message |= {"caption": caption, "caption_entities": _entities(caption)}
        return self.update(message=message)

    def press(self, post: Post, button: Button, *, sender: str = "ana") -> Webhook:
        message = self._as_message(post)
        press = {"id": str(next(self._ids)), "from": self._user(sender), "chat_instance": "1"}
        return self.update(callback_query=press | {"message": message, "data": button.value})

    def upgrade(self, group: ConversationKey, supergroup: ConversationKey) -> Webhook:
        """Turn a group into a supergroup, and return the notice of it."""
        notice = self._envelope(group, self._user("ana"))
        new = self._supergroups[notice["chat"]["id"]] = int(supergroup.split(":")[1])
        return self.update(message=notice | {"migrate_to_chat_id": new})

    def update(self, **fields: Json) -> Webhook:
        """A signed webhook with any update, as in `update(edited_message={...})`."""
        headers = {"X-Telegram-Bot-Api-Secret-Token": WEBHOOK_SECRET}
        body = msgspec.json.encode({"update_id": next(self._ids)} | fields)
        return Webhook(CIMultiDict(headers | {"Content-Type": "application/json"}), body)

    def push(self, webhook: Webhook) -> None:
        """Queue the update for a bot that polls."""
        self.updates.append(msgspec.json.decode(webhook.body))
        self.changed()

    def _user(self, name: str) -> Json:
        return {"id": int(self.person_id(name)), "is_bot": False, "first_name": name}


def _addressed(text: str, message: Json) -> str:
    return text if message["chat"]["id"] > 0 else f"@{BOT['username']} {text}".rstrip()


def _entities(text: str) -> list[Json]:
    """The mentions and commands that Telegram would find."""
    return [
        {
            "type": found.lastgroup,
            "offset": utf16_units(text[: found.start()]),
            "length": len(found[0]),
        }
        for found in _MARKED.finditer(text)
    ]
