"""A Slack workspace on loopback: the Web API, Socket Mode, files and signed webhooks."""

import hmac
import json
import time
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple
from urllib.parse import parse_qsl, urlencode

from aiohttp import web
from multidict import CIMultiDict

from turnpost.contracts.adapter import Webhook
from turnpost.messages import Button, ConversationKey, Json
from turnpost.testing.platform import FakePlatform, Fault, Post
from turnpost.testing.slack_rules import (
    SlackError,
    as_button,
    button_elements,
    escape,
    require,
    shown,
)

TOKEN = "xoxb-fake-bot-token"
APP_TOKEN = "xapp-fake-app-token"
SIGNING_SECRET = "fake-signing-secret"

_TEAM = "T1"
_BOT = {"user": "UBOT", "bot_id": "BBOT"}
_FORM = "application/x-www-form-urlencoded"
_SCOPE_FOR = {
    "chat.postMessage": "chat:write",
    "chat.update": "chat:write",
    "agents.sessions.setStatus": "assistant:write",
    "reactions.add": "reactions:write",
    "reactions.remove": "reactions:write",
    "users.info": "users:read",
    "conversations.replies": "channels:history",
    "conversations.history": "im:history",
}
_STATUSES = ("active", "processing", "suspended", "closed")
_OTHER_SCOPES = ("app_mentions:read", "commands", "files:read", "groups:history", "mpim:history")


class Call(NamedTuple):
    method: str
    arguments: Json


class FakeSlack(FakePlatform):
    """The bot is `@turnbot`, with the id `UBOT`, in the team `T1`."""

    name = "slack"

    def __init__(self) -> None:
        super().__init__()
        self.calls: list[Call] = []
        self.progress: list[Json] = []
        """The arguments of each call that set or cleared a status or a reaction."""
        self.errors: dict[str, str] = {}
        """The error to answer each of these methods with."""
        self.scopes = {*_SCOPE_FOR.values(), *_OTHER_SCOPES}
        self.page_size = 200
        self.sockets: list[web.WebSocketResponse] = []
        self.acknowledged: list[str] = []
        """The ids of the Socket Mode envelopes that the gateway confirmed."""
        self._names = {"UBOT": "turnbot"}
        self._channels = defaultdict[str, dict[str, Json]](dict)
        self._files: list[tuple[bytes, str]] = []
        self._tickets = set[str]()
        self._clock = 0
        self.app.router.add_route("*", "/api/{method}", self._api)
        self.app.router.add_get("/files/{number}", self._file)
        self.app.router.add_get("/socket/{ticket}", self._socket)

    def settings(self, listening: bool = False) -> Json:
        way_in = {"app_token": APP_TOKEN} if listening else {"signing_secret": SIGNING_SECRET}
        return {"token": TOKEN, "api_url": f"{self.url}/api/", "allow": ["*"], **way_in}

    def person_id(self, name: str) -> str:
        user = f"U{name.encode().hex().upper()}"
        self._names[user] = name
        return user

    def conversation(self, number: int = 1, *, shared: bool = False) -> ConversationKey:
        """A direct message, or a thread in a channel."""
        place = f"C{number}:1700000000.{number:06d}" if shared else f"D{number}"
        return ConversationKey(f"slack:{_TEAM}:{place}")

    def message(
        self,
        text: str,
        conversation: ConversationKey | None = None,
        *,
        sender: str = "ana",
        mention: bool = True,
    ) -> Webhook:
        return self._write(text, conversation, sender, mention, {})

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
        url = f"{self.url}/files/{len(self._files)}"
        self._files.append((content, media_type))
        file = {"name": name, "mimetype": media_type, "size": len(content)}
        share = {"subtype": "file_share", "files": [file | {"url_private_download": url}]}
        return self._write(text, conversation, sender, True, share)

    def press(self, post: Post, button: Button, *, sender: str = "ana") -> Webhook:
        """The post need not show the button any more, as when a screen is out of date."""
        channel, _ = _place(post.conversation)
        offered = {as_button(each): each["action_id"] for each in button_elements(post.payload)}
        action = {"type": "button", "action_id": offered.get(button, "turnpost_0")}
        payload = {
            "type": "block_actions",
            "team": {"id": _TEAM},
            "user": {"id": self.person_id(sender), "username": sender},
            "channel": {"id": channel},
            "message": self._channels[channel][post.id],
            "actions": [action | {"value": button.value, "action_ts": self._tick()}],
        }
        return self.sign(urlencode({"payload": json.dumps(payload)}).encode(), _FORM)

    def command(
        self, line: str, conversation: ConversationKey | None = None, *, sender: str = "ana"
    ) -> Webhook:
        """A slash command, such as `/turnbot help`. It names a channel, never a thread."""
        command, _, text = line.partition(" ")
        form = {
            "command": command,
            "text": escape(text),
            "team_id": _TEAM,
            "channel_id": _place(conversation or self.conversation())[0],
            "user_id": self.person_id(sender),
            "trigger_id": self._tick(),
        }
        return self.sign(urlencode(form).encode(), _FORM)

    def event(self, event: Json) -> Webhook:
        """Any event of the Events API. A message gets a `ts`, and joins its channel's history."""
        if "text" in event:
            event = {"ts": self._tick()} | event
            self._channels[event["channel"]][event["ts"]] = event | {"type": "message"}
        callback = {"type": "event_callback", "team_id": _TEAM, "event_id": f"Ev{self._tick()}"}
        return self.sign(json.dumps(callback | {"event": event}).encode())

    def sign(self, body: bytes, content_type: str = "application/json") -> Webhook:
        sent = str(int(time.time()))
        digest = hmac.digest(SIGNING_SECRET.encode(), f"v0:{sent}:".encode() + body, "sha256")
        headers = {
            "Content-Type": content_type,
            "X-Slack-Request-Timestamp": sent,
            "X-Slack-Signature": f"v0={digest.hex()}",
        }
        return Webhook(CIMultiDict(headers), body)

    async def push(self, webhook: Webhook) -> str:
        """Deliver it over Socket Mode, once the gateway is connected. Returns the envelope's id."""
        if webhook.headers["Content-Type"] != _FORM:
            kind, payload = "events_api", json.loads(webhook.body)
        elif "payload" in (form := dict(parse_qsl(webhook.body.decode()))):
            kind, payload = "interactive", json.loads(form["payload"])
        else:
            kind, payload = "slash_commands", form
        envelope = self._tick()
        socket = (await self.until(lambda: self.sockets))[-1]
        await socket.send_json({"type": kind, "envelope_id": envelope, "payload": payload})
        return envelope

    def refusal(self, fault: Fault) -> web.Response:
        if fault == "throttle":
            return self._error("ratelimited")
        return self._error("invalid_blocks" if fault == "formatting" else "is_archived")

    def _write(
        self,
        text: str,
        conversation: ConversationKey | None,
        sender: str,
        mention: bool,
        more: Json,
    ) -> Webhook:
        channel, thread = _place(conversation or self.conversation())
        mention = mention and not channel.startswith("D")
        event = {
            "type": "app_mention" if mention else "message",
            "channel": channel,
            "user": self.person_id(sender),
            "text": f"<@UBOT> {escape(text)}".rstrip() if mention else escape(text),
        }
        return self.event(event | ({"thread_ts": thread} if thread else {}) | more)

    def _tick(self) -> str:
        self._clock = max(self._clock + 1, time.time_ns() // 1000)
        return f"{self._clock // 10**6}.{self._clock % 10**6:06d}"

    def _error(self, code: str, **details: str) -> web.Response:
        body = {"ok": False, "error": code, **details}
        if code == "ratelimited":
            headers = {"Retry-After": str(self.retry_after)}
            return web.json_response(body, status=429, headers=headers)
        return web.json_response(body)

    def _answer(self, result: Callable[[], Json]) -> web.Response:
        try:
            body = {"ok": True} | result()
        except SlackError as error:
            return self._error(str(error))
        except KeyError:
            return self._error("invalid_arguments")
        return web.json_response(body, headers={"X-OAuth-Scopes": ",".join(sorted(self.scopes))})

    async def _api(self, request: web.Request) -> web.Response:
        method, is_json = request.match_info["method"], request.content_type == "application/json"
        arguments = {**request.query, **await (request.json() if is_json else request.post())}
        self.calls.append(Call(method, arguments))
        token = APP_TOKEN if method == "apps.connections.open" else TOKEN
        if request.headers.get("Authorization") != f"Bearer {token}":
            return self._error("invalid_auth")
        if method in self.errors:
            return self._error(self.errors[method])
        if (scope := _SCOPE_FOR.get(method)) and scope not in self.scopes:
            return self._error("missing_scope", needed=scope)
        if method.startswith("chat."):
            return await self.try_post(lambda: self._answer(lambda: self._run(method, arguments)))
        return self._answer(lambda: self._run(method, arguments))

    def _run(self, method: str, arguments: Json) -> Json:
        match method:
            case "auth.test":
                team = {"team": "Acme", "team_id": _TEAM}
                return team | {"user": "turnbot", "user_id": "UBOT", "bot_id": "BBOT"}
            case "chat.postMessage":
                return self._post(arguments)
            case "chat.update":
                return self._update(arguments)
            case "conversations.replies" | "conversations.history":
                return self._history(arguments, arguments["ts"] if "replies" in method else "")
            case "users.info":
                require(name := self._names.get(arguments["user"]), "user_not_found")
                return {"user": {"id": arguments["user"], "profile": {"display_name": name}}}
            case "agents.sessions.setStatus" | "reactions.add" | "reactions.remove":
                require(arguments.get("thread_ts") or arguments["timestamp"], "invalid_arguments")
                require(arguments.get("status", "active") in _STATUSES, "invalid_arguments")
                self.progress.append(arguments | {"method": method})
                return {}
            case "apps.connections.open":
                self._tickets.add(ticket := self._tick())
                return {"url": f"{self.url.replace('http', 'ws', 1)}/socket/{ticket}"}
            case _:
                raise SlackError("unknown_method")

    def _post(self, message: Json) -> Json:
        channel, thread, ts = message["channel"], message.get("thread_ts"), self._tick()
        require(channel.startswith(("C", "D", "G", "U")), "channel_not_found")
        key = ConversationKey(":".join(filter(None, ["slack", _TEAM, channel, thread])))
        text = shown(message)
        self.posts.append(
            Post(ts, key, text, message, (*map(as_button, button_elements(message)),))
        )
        self._channels[channel][ts] = message | _BOT | {"type": "message", "ts": ts}
        return {"channel": channel, "ts": ts}

    def _update(self, edit: Json) -> Json:
        channel, ts = self._channels[edit["channel"]], edit["ts"]
        post = next((post for post in self.posts if post.id == ts and ts in channel), None)
        if post is None:
            raise SlackError("cant_update_message" if ts in channel else "message_not_found")
        text = shown(edit)
        post.earlier.append(post.text)
        post.text, post.payload = text, post.payload | {"blocks": []} | edit
        post.buttons = (*map(as_button, button_elements(edit)),)
        channel[ts] |= post.payload
        return {"channel": edit["channel"], "ts": ts}

    def _history(self, arguments: Json, thread: str) -> Json:
        channel = self._channels[arguments["channel"]]
        oldest, latest = float(arguments.get("oldest", 0)), float(arguments.get("latest", "inf"))
        found = [
            message
            for ts, message in channel.items()
            if oldest < float(ts) < latest and message.get("thread_ts", "") == thread
        ]
        found = found if thread else found[::-1]
        start = int(arguments.get("cursor", 0))
        end = start + min(int(arguments.get("limit", 100)), self.page_size)
        page = [channel[thread], *found[start:end]] if thread in channel else found[start:end]
        if arguments.get("include_all_metadata") not in ("1", "true", True):
            page = [
                {key: message[key] for key in message.keys() - {"metadata"}} for message in page
            ]
        more = end < len(found)
        cursor = {"next_cursor": str(end) if more else ""}
        return {"messages": page, "has_more": more, "response_metadata": cursor}

    async def _file(self, request: web.Request) -> web.Response:
        authorized = request.headers.get("Authorization") == f"Bearer {TOKEN}"
        if not (authorized and "files:read" in self.scopes):
            return web.Response(text="<h1>Sign in</h1>", content_type="text/html")
        if (number := int(request.match_info["number"])) >= len(self._files):
            raise web.HTTPNotFound
        content, media_type = self._files[number]
        headers = {"Content-Type": media_type, "Content-Disposition": "attachment"}
        return web.Response(body=content, headers=headers)

    async def _socket(self, request: web.Request) -> web.WebSocketResponse:
        if (ticket := request.match_info["ticket"]) not in self._tickets:
            raise web.HTTPUnauthorized
        self._tickets.remove(ticket)
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        await socket.send_json({"type": "hello"})
        self.sockets.append(socket)
        self.changed()
        try:
            async for frame in socket:
                self.acknowledged.append(frame.json()["envelope_id"])
                self.changed()
        finally:
            self.sockets.remove(socket)
        return socket


def _place(conversation: ConversationKey) -> tuple[str, str]:
    _, _, channel, *thread = conversation.split(":")
    return channel, "".join(thread)
