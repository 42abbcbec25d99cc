"""Slack's side on loopback: the Web API, Socket Mode and files."""

import time
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from aiohttp import web

from turnpost.messages import ConversationKey, Json
from turnpost.testing.platform import FakePlatform, Fault, Post
from turnpost.testing.slack_rules import (
    SlackError,
    as_button,
    button_elements,
    require,
    shown,
)

TOKEN = "xoxb-fake-bot-token"
APP_TOKEN = "xapp-fake-app-token"

TEAM = "T1"
_BOT = {"user": "UBOT", "bot_id": "BBOT"}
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


class FakeSlackApi(FakePlatform):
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

    def person_id(self, name: str) -> str:
        user = f"U{name.encode().hex().upper()}"
        self._names[user] = name
        return user

    def refusal(self, fault: Fault) -> web.Response:
        if fault == "throttle":
            return self._error("ratelimited")
        return self._error("invalid_blocks" if fault == "formatting" else "is_archived")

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
                team = {"team": "Acme", "team_id": TEAM}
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
        key = ConversationKey(":".join(filter(None, ["slack", TEAM, channel, thread])))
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
