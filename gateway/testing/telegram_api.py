"""A Bot API server on loopback, which refuses what Telegram would refuse."""

import asyncio
import itertools
import re
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, override

import msgspec
from aiohttp import web
from yarl import URL

from turnpost.messages import Button, ConversationKey, Json
from turnpost.testing.platform import FakePlatform, Fault, Post

TOKEN = "7000:fake-telegram-token"
BOT: Json = {"id": 7000, "is_bot": True, "first_name": "turnbot", "username": "turnbot"}

_TITLES = {400: "Bad Request: ", 403: "Forbidden: ", 409: "Conflict: ", 429: "Too Many Requests: "}


class FakeTelegramApi(FakePlatform):
    name = "telegram"

    def __init__(self) -> None:
        super().__init__()
        self.bot = BOT | {"can_join_groups": True, "can_read_all_group_messages": True}
        self.webhook: Json = {"url": ""}
        """What `getWebhookInfo` answers."""
        self.commands: list[Json] = []
        self.progress: list[Json] = []
        """Each call that showed the bot typing."""
        self.previews: list[str] = []
        """The text of each draft."""
        self.acknowledged: list[str] = []
        """The id of each press whose spinner was stopped."""
        self.updates: list[Json] = []
        """Those pushed and not yet confirmed."""
        self.files: dict[str, bytes] = {}
        self.calls: list[tuple[str, Json]] = []
        self.scripted: dict[str, list[web.Response]] = {}
        """For a method, answers to give before it works again."""
        self._supergroups: dict[int, int] = {}
        self._ids = itertools.count(1)
        self.app.router.add_post("/bot{token}/{method}", self._handle)
        self.app.router.add_get(f"/file/bot{TOKEN}/documents/{{file}}", self._serve_file)

    @override
    def refusal(self, fault: Fault) -> web.Response:
        match fault:
            case "throttle":
                return error(429, f"retry after {self.retry_after}", retry_after=self.retry_after)
            case "formatting":
                return error(400, "can't parse entities: unsupported entity")
            case _:
                return error(403, "bot was blocked by the user")

    def _envelope(self, conversation: ConversationKey | None, sender: Json) -> Json:
        chat, *topic = map(int, (conversation or self.conversation()).split(":")[1:])
        return {
            "message_id": next(self._ids),
            "date": int(time.time()),
            "from": sender,
            "chat": {"id": chat, "type": "private" if chat > 0 else "supergroup"},
        } | ({"message_thread_id": topic[0], "is_topic_message": True} if topic else {})

    def _as_message(self, post: Post) -> Json:
        content = {"message_id": int(post.id.partition(":")[2]), "text": post.text}
        return self._envelope(post.conversation, BOT) | content

    async def _handle(self, request: web.Request) -> web.Response:
        if request.match_info["token"] != TOKEN:
            return error(401, "Unauthorized")
        method, call = request.match_info["method"], msgspec.json.decode(await request.read())
        self.calls.append((method, call))
        if answers := self.scripted.get(method):
            return answers.pop(0)
        if supergroup := self._supergroups.get(call.get("chat_id")):
            reason = "group chat was upgraded to a supergroup chat"
            return error(400, reason, migrate_to_chat_id=supergroup)
        match method:
            case "sendMessage":
                return await self.try_post(lambda: _answer(lambda: self._send(call)))
            case "editMessageText":
                return await self.try_post(lambda: _answer(lambda: self._edit(call)))
            case "getUpdates":
                return await self._get_updates(call)
            case _:
                return _answer(lambda: self._run(method, call))

    def _send(self, call: Json) -> Json:
        _check_text(call)
        post_id = f"{call['chat_id']}:{next(self._ids)}"
        self.posts.append(Post(post_id, _conversation(call), call["text"], call, _buttons(call)))
        return self._as_message(self.posts[-1])

    def _edit(self, call: Json) -> Json:
        _check_text(call)
        post_id = f"{call['chat_id']}:{call['message_id']}"
        post = next((post for post in self.posts if post.id == post_id), None)
        if post is None:
            raise _Refusal("message to edit not found")
        shown = ("text", "entities", "reply_markup")
        _require(any(call.get(k) != post.payload.get(k) for k in shown), "message is not modified")
        buttons = _buttons(call)
        post.earlier.append(post.text)
        post.text, post.payload, post.buttons = call["text"], call, buttons
        return self._as_message(post)

    async def _get_updates(self, call: Json) -> web.Response:
        if self.webhook["url"]:
            return error(409, "can't use getUpdates method while webhook is active")
        self.updates[:] = [u for u in self.updates if u["update_id"] >= call.get("offset", 0)]
        self.changed()
        with suppress(TimeoutError):
            async with asyncio.timeout(call.get("timeout", 0)):
                await self.until(lambda: self.updates)
        return _answer(lambda: self.updates[: call.get("limit", 100)])

    def _run(self, method: str, call: Json) -> object:
        match method:
            case "getMe":
                return self.bot
            case "getWebhookInfo":
                return {"has_custom_certificate": False, "pending_update_count": 0} | self.webhook
            case "setWebhook":
                url = URL(call["url"])
                _require(url.scheme == "https", "bad webhook: An HTTPS URL must be provided")
                _require(url.port in (80, 88, 443, 8443), "bad webhook: port is not allowed")
                self.webhook = {"url": call["url"]}
            case "setMyCommands":
                for entry in call["commands"]:
                    named = re.fullmatch(r"[a-z0-9_]{1,32}", entry["command"])
                    _require(named and 0 < len(entry["description"]) <= 256, "BOT_COMMAND_INVALID")
                self.commands = call["commands"]
            case "sendChatAction":
                _conversation(call)
                self.progress.append(call)
            case "sendMessageDraft":
                _require(call["chat_id"] > 0, "TEXTDRAFT_PEER_INVALID")
                _require(call["draft_id"], "RANDOM_ID_INVALID")
                _check_text(call)
                self.previews.append(call["text"])
            case "answerCallbackQuery":
                self.acknowledged.append(call["callback_query_id"])
            case "getFile":
                file_id = call["file_id"]
                _require(file_id in self.files, "invalid file_id")
                _require(len(self.files[file_id]) <= 20 << 20, "file is too big")
                return {"file_id": file_id, "file_path": f"documents/{file_id}"}
            case _:
                raise _Refusal("Not Found", 404)
        return True

    async def _serve_file(self, request: web.Request) -> web.Response:
        content = self.files.get(request.match_info["file"])
        return error(404, "Not Found") if content is None else web.Response(body=content)


def error(status: int, reason: str, **parameters: int) -> web.Response:
    """An error as the Bot API words it, for `FakeTelegram.scripted`."""
    body = {"ok": False, "error_code": status, "description": _TITLES.get(status, "") + reason}
    return web.json_response(
        body | {"parameters": parameters} if parameters else body, status=status
    )


class _Refusal(Exception):
    def __init__(self, reason: str, status: int = 400) -> None:
        self.response = error(status, reason)


def _require(condition: object, reason: str) -> None:
    if not condition:
        raise _Refusal(reason)


def _answer(run: Callable[[], Any]) -> web.Response:
    try:
        return web.json_response({"ok": True, "result": run()})
    except _Refusal as refusal:
        return refusal.response
    except KeyError as missing:
        return error(400, f"{missing} is not specified")


def _conversation(call: Json) -> ConversationKey:
    chat, topic = call["chat_id"], call.get("message_thread_id")
    _require(topic != 1 or chat > 0, "message thread not found")
    return ConversationKey(f"telegram:{chat}:{topic}" if topic else f"telegram:{chat}")


def _buttons(call: Json) -> tuple[Button, ...]:
    keys = itertools.chain(*call.get("reply_markup", {}).get("inline_keyboard", ()))
    buttons = tuple(Button(key["text"], key["callback_data"]) for key in keys)
    _require(all(0 < len(b.value.encode()) <= 64 for b in buttons), "BUTTON_DATA_INVALID")
    return buttons


def _check_text(call: Json) -> None:
    text = call["text"]
    _require(text.strip(), "message text is empty")
    _require(utf16_units(text) <= 4096, "message is too long")
    edges = {0, *itertools.accumulate(map(utf16_units, text))} if call.get("entities") else set()
    for entity in call.get("entities", ()):
        ends = {entity["offset"], entity["offset"] + entity["length"]}
        _require(ends <= edges, "can't parse entities: an entity ends outside a character's edge")
        if entity["type"] == "text_link":
            valid = re.match(r"https?://[^\s/]+\.[^\s/]|tg:", entity["url"], re.IGNORECASE)
            _require(valid, f"entity URL '{entity['url']}' is invalid: Wrong HTTP URL")


def utf16_units(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2
