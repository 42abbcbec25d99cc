"""Reads an answer in the OpenAI chat protocol. A whole answer is a stream of one chunk."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from secrets import token_hex
from typing import Any

import msgspec
from msgspec import Struct

from turnpost.contracts.model import Completion, OnText, Prompt, Said, ToolCall
from turnpost.foreign import read_json
from turnpost.messages import Json
from turnpost.models.common import estimate_input, estimate_tokens, parse_arguments
from turnpost.models.failures import LONGEST_ANSWER, Filtered, Refusal, TooLong


class _Function(Struct):
    name: str | None = None
    arguments: str | Json | None = None


class _CallPiece(Struct):
    index: int | None = None
    id: str | None = None
    function: _Function | None = None
    extra_content: Any = None


class _Delta(Struct, gc=False):
    content: str | list[Json] | None = None
    refusal: str | None = None
    tool_calls: list[_CallPiece] | None = None
    reasoning_content: str | None = None
    reasoning_details: list[Any] | None = None


class _Choice(Struct, gc=False):
    delta: _Delta | None = None
    message: _Delta | None = None
    finish_reason: str | None = None


class _Usage(Struct, gc=False):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _Chunk(Struct, gc=False):
    choices: list[_Choice] | None = None
    usage: _Usage | None = None
    error: Any = None


_DATA = re.compile(rb"\ndata:[ \t]*+(?:\[DONE\]|(\S.*(?:\ndata:(?! ?[{[]).*)*+))")
"""Finds each event's JSON, and an empty string for the one that ends the stream.

JSON may take several lines. One that opens more JSON is an event, even with no blank line before.
"""


class Reported(Exception):
    """An error inside a response whose status was 200."""

    def __init__(self, body: bytes) -> None:
        self.refusal = refusal(200, body, {})


def refusal(status: int, body: bytes, headers: Mapping[str, str]) -> Refusal:
    try:
        payload = msgspec.json.decode(body)
    except ValueError, RecursionError:
        payload = None
    match payload:
        case {"error": dict(error)} | [{"error": dict(error)}] | dict(error):
            code, kind = error.get("code"), error.get("type")
        case _:
            code = kind = None
    if status == 200:
        guess = 400 if kind == "invalid_request_error" else 502
        status = code if isinstance(code, int) and 400 <= code < 600 else guess
    name = code if isinstance(code, str) and kind != "insufficient_quota" else kind
    return Refusal(status, str(name or ""), body[:4000].decode(errors="replace"), headers)


@dataclass(slots=True)
class _Call:
    id: str
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    extra_content: Any = None


class Answer:
    """Raises ValueError for bytes that are not of this protocol."""

    def __init__(self, section: str, on_text: OnText | None) -> None:
        self.finished = False
        self._section = section
        self._on_text = on_text
        self._text: list[str] = []
        self._reasoning: list[str] = []
        self._reasoning_details: list[Any] = []
        self._calls: list[_Call] = []
        self._call_at: dict[int | None, _Call] = {}
        self._usage = _Usage()
        self._reason = ""
        self._size = 0

    def take_whole(self, body: bytes) -> None:
        if not (chunk := read_json(body, _Chunk)).choices and not chunk.error:
            raise ValueError("no choices")
        for choice in chunk.choices or ():
            choice.delta = choice.message
        self._take([chunk])
        self.finished = True

    def take_events(self, events: bytearray) -> None:
        """Whole server-sent events. Those that arrive together are shown as one piece."""
        found = _DATA.findall(b"\n" + events)
        # Lazily, since an error that the server reports outranks what follows it.
        self._take(read_json(data.replace(b"\ndata:", b"\n"), _Chunk) for data in found if data)
        self.finished |= b"" in found

    def completion(self, model: str, prompt: Prompt) -> Completion:
        text = "".join(self._text)
        if self._calls:
            calls = tuple(
                ToolCall(call.id, call.name, parse_arguments("".join(call.arguments)))
                for call in self._calls
            )
            said = Said("assistant", text, tool_calls=calls, native=self._native(model))
        elif not text and self._reason == "content_filter":
            raise Filtered
        else:
            said = Said("assistant", text)
        return Completion(
            said,
            self._usage.prompt_tokens or estimate_input(prompt),
            self._usage.completion_tokens or estimate_tokens(said),
            cut_short=self._reason == "length",
        )

    def _take(self, chunks: Iterable[_Chunk]) -> None:
        shown = len(self._text)
        for chunk in chunks:
            if chunk.error:
                raise Reported(msgspec.json.encode({"error": chunk.error}))
            if chunk.usage:
                self._usage = chunk.usage
            if chunk.choices:
                choice = chunk.choices[0]
                if choice.delta:
                    self._add(choice.delta)
                if choice.finish_reason == "error":
                    raise Reported(b"")
                if choice.finish_reason:
                    self._reason, self.finished = choice.finish_reason, True
        self._show(shown)

    def _add(self, delta: _Delta) -> None:
        if text := delta.content or delta.refusal:
            if not isinstance(text, str):
                text = "".join(str(part.get("text") or "") for part in text)
            self._text.append(text)
            self._size += len(text)
        if delta.reasoning_content is not None:
            self._reasoning.append(delta.reasoning_content)
            self._size += len(delta.reasoning_content)
        if delta.reasoning_details:
            self._reasoning_details += delta.reasoning_details
        if delta.tool_calls:
            for piece in delta.tool_calls:
                self._add_call(piece)

    def _add_call(self, piece: _CallPiece) -> None:
        function = piece.function or _Function()
        call = self._call_at.get(piece.index)
        # Some servers give no index, or the same one to every call; some give no id.
        if call is None or (
            function.name
            and (
                piece.index is None
                or piece.id not in (None, "", call.id)
                or call.name not in ("", function.name)
            )
        ):
            call = self._call_at[piece.index] = _Call(piece.id or f"call_{token_hex(12)}")
            self._calls.append(call)
        call.name = function.name or call.name
        call.extra_content = piece.extra_content or call.extra_content
        if written := function.arguments:
            if not isinstance(written, str):
                written = msgspec.json.encode(written).decode()
            call.arguments.append(written)
            self._size += len(written)

    def _show(self, start: int) -> None:
        if self._size > LONGEST_ANSWER:
            raise TooLong(self._section)
        if self._on_text and (text := "".join(self._text[start:])):
            self._on_text(text)

    def _native(self, model: str) -> Json | None:
        """Reasoning that some servers want back with the results of the calls."""
        message: Json = {}
        if self._reasoning:
            message["reasoning_content"] = "".join(self._reasoning)
        if self._reasoning_details:
            message["reasoning_details"] = self._reasoning_details
        calls = {
            call.id: {"extra_content": call.extra_content}
            for call in self._calls
            if call.extra_content
        }
        if not (message or calls):
            return None
        return {f"openai:{model}": {"message": message, "calls": calls}}
