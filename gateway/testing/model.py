"""A model that answers as it is told to, in the OpenAI chat protocol and in Bedrock's Converse."""

import asyncio
import json
import re
import struct
from base64 import b64decode
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from zlib import crc32

from aiohttp import web

from turnpost.contracts.model import Said, ToolCall
from turnpost.messages import File, Json
from turnpost.testing.server import FakeServer

_TOOL_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
_DOCUMENT_NAME = re.compile(r"[A-Za-z0-9()\[\]-]+( [A-Za-z0-9()\[\]-]+)*")
_BEDROCK_ERRORS = {
    400: "ValidationException",
    403: "AccessDeniedException",
    404: "ResourceNotFoundException",
    429: "ThrottlingException",
    503: "ServiceUnavailableException",
}


@dataclass(frozen=True, slots=True)
class Answer:
    text: str = ""
    calls: Sequence[tuple[str, Json | str]] = ()
    """Tools to call, by name and arguments. A string is sent as it is, valid JSON or not."""
    status: int = 200
    """With any other, `text` is the error's message."""
    wait: asyncio.Event | None = None
    """Nothing is sent until it is set."""
    pause: asyncio.Event | None = None
    """A stream stops after the first half of `text` until it is set."""
    retry_after: float = 0
    """Sent with an error. At 0, a client's retries cost a test no time."""
    cut_short: bool = False


@dataclass(frozen=True, slots=True)
class Seen:
    """A prompt, the same whichever protocol brought it."""

    model: str
    system: str
    messages: list[Said]
    tools: list[str]
    streamed: bool
    body: Json = field(repr=False)
    """As it was sent."""

    @property
    def last(self) -> str:
        return self.messages[-1].text

    @property
    def text(self) -> str:
        return "\n".join([self.system, *(said.text for said in self.messages)])


class FakeModel(FakeServer):
    api_key = "fake-model-key"

    def __init__(self) -> None:
        super().__init__()
        self.prompts: list[Seen] = []
        self.script: Callable[[Seen], str | Answer] = lambda seen: f"You said: {seen.last}"
        self._queued: deque[str | Answer] = deque()
        self._call_numbers = count(1)
        self.app.router.add_post("/v1/chat/completions", self._chat)
        self.app.router.add_post("/model/{model}/{verb:converse(-stream)?}", self._converse)

    def settings(self, provider: str = "openai") -> Json:
        """The `[model]` section that leads here."""
        place = {"base_url": f"{self.url}/v1"}
        if provider == "bedrock":
            place = {"base_url": self.url, "region": "us-east-1"}
        names = {"name": "answer", "router_name": "router"}
        return {"provider": provider, "api_key": self.api_key} | names | place

    def will_say(self, *answers: str | Answer) -> None:
        """Answer the next prompts with these, before going back to `script`."""
        self._queued += answers

    async def _chat(self, request: web.Request) -> web.StreamResponse:
        try:
            key = request.headers.get("Authorization")
            _require(key == f"Bearer {self.api_key}", "Incorrect API key provided", 401)
            seen = _read_chat(await request.json())
            answer, calls = await self._answer(seen)
        except _Refused as refused:
            kind = "server_error" if refused.status >= 500 else "invalid_request_error"
            return refused.response({"error": {"message": str(refused), "type": kind}}, {})
        read, wrote = _tokens(seen.text), _tokens(answer.text)
        usage = {"prompt_tokens": read, "completion_tokens": wrote, "total_tokens": read + wrote}
        reason = "length" if answer.cut_short else "tool_calls" if calls else "stop"
        envelope = {"id": f"chatcmpl-{len(self.prompts)}", "created": 1, "model": seen.model}
        if seen.streamed:
            envelope["object"] = "chat.completion.chunk"
            counted = seen.body.get("stream_options", {}).get("include_usage")
            chunks = _chat_chunks(answer.text, calls, reason, usage if counted else None)
            lines = (*(json.dumps(envelope | chunk) for chunk in chunks), "[DONE]")
            events = [f"data: {line}\n\n".encode() for line in lines]
            return await _stream(request, "text/event-stream", events, answer.pause)
        message: Json = {"role": "assistant", "content": answer.text or None}
        if calls:
            message["tool_calls"] = [_chat_call(call, _written(call)) for call in calls]
        choice = {"index": 0, "message": message, "finish_reason": reason}
        whole = {"object": "chat.completion", "choices": [choice], "usage": usage}
        return web.json_response(envelope | whole)

    async def _converse(self, request: web.Request) -> web.StreamResponse:
        try:
            key = request.headers.get("Authorization", "")
            known = key == f"Bearer {self.api_key}" or key.startswith("AWS4-HMAC-SHA256 ")
            _require(known, "Authentication failed", 403)
            streamed = request.match_info["verb"] == "converse-stream"
            seen = _read_converse(request.match_info["model"], await request.json(), streamed)
            answer, calls = await self._answer(seen)
        except _Refused as refused:
            kind = _BEDROCK_ERRORS.get(refused.status, "InternalServerException")
            return refused.response({"message": str(refused)}, {"x-amzn-ErrorType": kind})
        read, wrote = _tokens(seen.text), _tokens(answer.text)
        usage = {"inputTokens": read, "outputTokens": wrote, "totalTokens": read + wrote}
        metadata = {"usage": usage, "metrics": {"latencyMs": 1}}
        reason = "max_tokens" if answer.cut_short else "tool_use" if calls else "end_turn"
        if streamed:
            events = [
                *_converse_events(answer.text, calls, reason),
                event_frame("metadata", metadata),
            ]
            return await _stream(
                request, "application/vnd.amazon.eventstream", events, answer.pause
            )
        content: list[Json] = [{"text": answer.text}] if answer.text else []
        content += [
            {"toolUse": {"toolUseId": call.id, "name": call.name, "input": call.arguments}}
            for call in calls
        ]
        output = {"message": {"role": "assistant", "content": content}}
        return web.json_response({"output": output, "stopReason": reason} | metadata)

    async def _answer(self, seen: Seen) -> tuple[Answer, list[ToolCall]]:
        _check(seen)
        self.prompts.append(seen)
        self.changed()
        given = self._queued.popleft() if self._queued else self.script(seen)
        answer = Answer(given) if isinstance(given, str) else given
        if answer.wait:
            await answer.wait.wait()
        if answer.status != 200:
            raise _Refused(answer.text or "The request failed", answer.status, answer.retry_after)
        return answer, [ToolCall(f"call_{next(self._call_numbers)}", *c) for c in answer.calls]


class _Refused(Exception):
    def __init__(self, message: str, status: int, retry_after: float = 0) -> None:
        super().__init__(message)
        self.status = status
        self._retry_after = {"Retry-After": f"{retry_after:g}"}

    def response(self, body: Json, headers: dict[str, str]) -> web.Response:
        return web.json_response(body, status=self.status, headers=headers | self._retry_after)


def _require(condition: object, message: str, status: int = 400) -> None:
    if not condition:
        raise _Refused(message, status)


def _check(seen: Seen) -> None:
    """The rules that both providers have."""
    _require(seen.model and seen.messages, "A model and at least one message are required")
    _require(all(map(_TOOL_NAME.fullmatch, seen.tools)), "A tool's name is invalid")
    _require(len(set(seen.tools)) == len(seen.tools), "Tool names must be unique")
    waiting: set[str] = set()
    for said in [*seen.messages, Said("user", "")]:
        if said.role == "tool":
            _require(said.call_id in waiting, "A tool result must answer a call just before it")
            waiting.remove(said.call_id)
        else:
            _require(not waiting, "Each tool call must be followed by its result")
            waiting = {call.id for call in said.tool_calls}


def _read_chat(body: Json) -> Seen:
    _require(body.get("tools") != [], "'tools' must not be empty")
    _require(body.get("stream") or "stream_options" not in body, "'stream_options' needs 'stream'")
    system, messages = "", []
    for message in body.get("messages", []):
        role, content = message["role"], message.get("content")
        calls = tuple(
            ToolCall(
                call["id"], call["function"]["name"], json.loads(call["function"]["arguments"])
            )
            for call in message.get("tool_calls", [])
        )
        _require(content is not None or calls, "'content' must not be null")
        parts = content if isinstance(content, list) else [{"text": content or ""}]
        text = "\n".join(part["text"] for part in parts if "text" in part)
        if role == "system":
            system += text
        else:
            files = tuple(_chat_file(part) for part in parts if "text" not in part)
            messages.append(Said(role, text, files, calls, message.get("tool_call_id", "")))
    tools = [tool["function"]["name"] for tool in body.get("tools", [])]
    return Seen(body.get("model", ""), system, messages, tools, bool(body.get("stream")), body)


def _chat_file(part: Json) -> File:
    source = part[part["type"]]
    url = source.get("url") or source["file_data"]
    media_type, _, encoded = url.removeprefix("data:").partition(";base64,")
    return File(source.get("filename", ""), media_type, b64decode(encoded))


def _read_converse(model: str, body: Json, streamed: bool) -> Seen:
    roles = [message["role"] for message in body.get("messages", [])]
    expected = ["user", "assistant"] * (len(roles) // 2) + ["user"]
    _require(roles == expected, "Roles must alternate, starting and ending with the user")
    messages = [said for message in body["messages"] for said in _converse_saids(message)]
    tools = [tool["toolSpec"]["name"] for tool in body.get("toolConfig", {}).get("tools", [])]
    called = any(said.tool_calls for said in messages)
    _require(tools or not called, "toolConfig must be defined when using toolUse blocks")
    return Seen(model, _converse_text(body.get("system", [])), messages, tools, streamed, body)


def _converse_saids(message: Json) -> list[Said]:
    """Each text block is a message, with the files before it and the calls after it."""
    _require(message["content"], "The content field is empty")
    saids: list[Said] = []
    files: list[File] = []
    calls: list[ToolCall] = []
    for block in message["content"]:
        match block:
            case {"text": _}:
                saids.append(Said(message["role"], _converse_text([block]), tuple(files)))
                files = []
            case {"toolResult": {"toolUseId": call_id, "content": content}}:
                saids.append(Said("tool", _converse_text(content), call_id=call_id))
            case {"toolUse": {"toolUseId": call_id, "name": name, "input": given}}:
                _require(isinstance(given, dict), "toolUse.input must be a JSON object")
                calls.append(ToolCall(call_id, name, given))
            case {"image": {"format": kind, "source": {"bytes": encoded}}}:
                files.append(File("", f"image/{kind}", b64decode(encoded)))
            case {"document": {"format": kind, "name": name, "source": {"bytes": encoded}}}:
                _require(_DOCUMENT_NAME.fullmatch(name), "The document's name is invalid")
                files.append(File(name, f"application/{kind}", b64decode(encoded)))
    _require(not files, "A text block must be included with files")
    if calls:
        saids.append(Said("assistant", saids.pop().text if saids else "", (), tuple(calls)))
    return saids


def _converse_text(blocks: list[Json]) -> str:
    _require(all(block["text"].strip() for block in blocks), "A text field is blank")
    return "\n".join(block["text"] for block in blocks)


def _chat_chunks(text: str, calls: list[ToolCall], reason: str, usage: Json | None) -> list[Json]:
    deltas: list[Json] = [{"role": "assistant"}, *({"content": half} for half in _halves(text))]
    for index, call in enumerate(calls):
        pieces = [_chat_call(call, "")]
        pieces += [{"function": {"arguments": half}} for half in _halves(_written(call))]
        deltas += [{"tool_calls": [piece | {"index": index}]} for piece in pieces]
    chunks: list[Json] = [{"choices": [{"index": 0, "delta": delta}]} for delta in deltas]
    chunks.append({"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]})
    return [*chunks, {"choices": [], "usage": usage}] if usage else chunks


def _chat_call(call: ToolCall, arguments: str) -> Json:
    function = {"name": call.name, "arguments": arguments}
    return {"id": call.id, "type": "function", "function": function}


def _converse_events(text: str, calls: list[ToolCall], reason: str) -> Iterator[bytes]:
    yield event_frame("messageStart", {"role": "assistant"})
    for half in _halves(text):
        yield event_frame("contentBlockDelta", {"contentBlockIndex": 0, "delta": {"text": half}})
    yield event_frame("contentBlockStop", {"contentBlockIndex": 0})
    for index, call in enumerate(calls, 1):
        at: Json = {"contentBlockIndex": index}
        start = {"toolUse": {"toolUseId": call.id, "name": call.name}}
        yield event_frame("contentBlockStart", at | {"start": start})
        for half in _halves(_written(call)):
            yield event_frame("contentBlockDelta", at | {"delta": {"toolUse": {"input": half}}})
        yield event_frame("contentBlockStop", at)
    yield event_frame("messageStop", {"stopReason": reason})


def event_frame(name: str, payload: Json) -> bytes:
    """One message in AWS's event-stream framing."""
    kind = "exception" if name.endswith("Exception") else "event"
    fields = {":message-type": kind, f":{kind}-type": name, ":content-type": "application/json"}
    headers = b"".join(
        bytes([len(key)]) + key.encode() + struct.pack(">BH", 7, len(value)) + value.encode()
        for key, value in fields.items()
    )
    body = json.dumps(payload).encode()
    prelude = struct.pack(">II", 16 + len(headers) + len(body), len(headers))
    frame = prelude + crc32(prelude).to_bytes(4) + headers + body
    return frame + crc32(frame).to_bytes(4)


async def _stream(
    request: web.Request, content_type: str, events: list[bytes], pause: asyncio.Event | None
) -> web.StreamResponse:
    """In both protocols, the second event holds the first half of the text."""
    response = web.StreamResponse(headers={"Content-Type": content_type})
    await response.prepare(request)
    await response.write(b"".join(events[:2]))
    if pause:
        await pause.wait()
    await response.write_eof(b"".join(events[2:]))
    return response


def _halves(text: str) -> tuple[str, str]:
    middle = (len(text) + 1) // 2
    return text[:middle], text[middle:]


def _written(call: ToolCall) -> str:
    return call.arguments if isinstance(call.arguments, str) else json.dumps(call.arguments)


def _tokens(text: str) -> int:
    return len(text) // 4 + 1
