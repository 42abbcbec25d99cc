"""`/api/chat`, `/api/send` and `/metrics`."""

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from turnpost.console.credentials import has_bearer
from turnpost.core import Gateway
from turnpost.foreign import read_json
from turnpost.messages import Json
from turnpost.routing import parse_chat_request
from turnpost.server.exposition import exposition
from turnpost.store import StoreError

_STATUS = {"failed": 502, "limited": 429}


class _Send(msgspec.Struct, forbid_unknown_fields=True):
    to: str
    text: str = ""
    prompt: str = ""
    agent: str = ""
    idempotency_key: str | int | None = None

    def __post_init__(self) -> None:
        if bool(self.text.strip()) == bool(self.prompt.strip()) or (self.text and self.agent):
            raise ValueError("give either `text`, or `prompt` with an optional `agent`")


class Api:
    def __init__(self, gateway: Gateway, token: str) -> None:
        self._gateway, self._token = gateway, token

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post("/api/chat", self._guarded(self._chat)),
            web.post("/api/send", self._guarded(self._send)),
            web.get("/metrics", self._guarded(self._metrics)),
        ]

    def _guarded(self, handler: Handler) -> Handler:
        async def guarded(request: web.Request) -> web.StreamResponse:
            if not has_bearer(request, self._token):
                response = _json({"error": "send Authorization: Bearer <server.token>"}, 401)
                response.headers["WWW-Authenticate"] = "Bearer"
                return response
            try:
                return await handler(request)
            except ValueError as error:
                return _json({"error": str(error)}, 400)
            except StoreError as error:
                return _json({"error": str(error)}, 503)

        return guarded

    async def _chat(self, request: web.Request) -> web.Response:
        event, history = parse_chat_request(await request.read(), self._gateway.settings.bot.name)
        outcome = await self._gateway.chat(event, history)
        record = outcome.record
        answer = {
            "should_respond": record.outcome != "silent",
            "agent": record.agent or None,
            "tier": record.tier or ("gate" if record.outcome == "silent" else None),
            "reasoning": record.reason or record.gate,
            "content": outcome.reply and outcome.reply.with_remarks,
        }
        return _json(answer, _STATUS.get(record.outcome, 200))

    async def _send(self, request: web.Request) -> web.Response:
        send = read_json(await request.read(), _Send)
        key = "" if send.idempotency_key is None else str(send.idempotency_key)
        speaker = self._gateway.speaker
        if send.prompt.strip():
            await speaker.prompt(send.to, send.prompt, source="api", key=key, agent=send.agent)
        else:
            await speaker.post(send.to, send.text, source="api", key=key)
        return _json({"stored": True}, 202)

    async def _metrics(self, _: web.Request) -> web.Response:
        return await exposition(self._gateway.metrics, self._gateway.store)


def _json(body: Json, status: int = 200) -> web.Response:
    return web.Response(
        status=status, body=msgspec.json.encode(body), content_type="application/json"
    )
