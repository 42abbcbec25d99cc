"""Reads an answer from Converse. A stream is first put together into the same shape."""

from collections import defaultdict
from typing import Any

import msgspec

from turnpost.contracts.model import Completion, Prompt, Said, ToolCall
from turnpost.messages import Json
from turnpost.models.bedrock_prompt import tool_use
from turnpost.models.common import estimate_input, estimate_tokens, parse_arguments
from turnpost.models.failures import LONGEST_ANSWER, Filtered, TooLong, Transient


def completion(response: Json, section: str, model: str, prompt: Prompt) -> Completion:
    reason = response.get("stopReason")
    if reason is None:
        raise Transient("the answer from Bedrock broke off; try again later")
    if reason.startswith("malformed"):
        raise Transient("Bedrock could not read its model's answer; try again, or another model")
    blocks = response.get("output", {}).get("message", {}).get("content", [])
    text = "".join(block.get("text", "") for block in blocks)
    if len(text) > LONGEST_ANSWER:
        raise TooLong(section)
    if not text and reason in ("content_filtered", "guardrail_intervened"):
        raise Filtered
    calls = tuple(_call(block["toolUse"]) for block in blocks if "toolUse" in block)
    said = Said(
        "assistant", text, tool_calls=calls, native=_native(blocks, model) if calls else None
    )
    usage = response.get("usage", {})
    read = ("inputTokens", "cacheReadInputTokens", "cacheWriteInputTokens")
    return Completion(
        said,
        sum(usage.get(kind, 0) for kind in read) or estimate_input(prompt),
        usage.get("outputTokens") or estimate_tokens(said),
        cut_short=reason in ("max_tokens", "model_context_window_exceeded"),
    )


def _call(use: Json) -> ToolCall:
    given = use.get("input") or {}
    arguments = given if isinstance(given, dict | str) else msgspec.json.encode(given).decode()
    return ToolCall(use["toolUseId"], use["name"], arguments)


def _native(blocks: list[Json], model: str) -> Json | None:
    """Signed reasoning must come back with the results of the calls, each block in its place."""
    if not any("reasoningContent" in block for block in blocks):
        return None
    kept = []
    for block in blocks:
        if "toolUse" in block:
            call = _call(block["toolUse"])
            kept.append(tool_use(call.id, call.name, call.arguments))
        elif "reasoningContent" in block or block.get("text", "").strip():
            kept.append(block)
    # This turns redacted reasoning, which is bytes, into base64.
    return {f"bedrock:{model}": msgspec.to_builtins(kept)}


class StreamedAnswer:
    def __init__(self, section: str) -> None:
        self._section = section
        self._response: Json = {}
        self._started: dict[int, Json] = {}
        self._pieces: dict[int, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
        self._size = 0

    def take(self, event: Json) -> str:
        """Returns the text that the event adds."""
        match event:
            case {"contentBlockStart": {"contentBlockIndex": at, "start": {"toolUse": use}}}:
                self._started[at] = use
                self._add(at, {"input": ""})
            case {"contentBlockDelta": {"contentBlockIndex": at, "delta": {"text": str(text)}}}:
                self._add(at, {"answer": text})
                return text
            case {"contentBlockDelta": {"contentBlockIndex": at, "delta": delta}}:
                self._add(at, delta.get("toolUse") or delta.get("reasoningContent") or {})
            case {"messageStop": fields} | {"metadata": fields}:
                self._response |= fields
        return ""

    def response(self) -> Json:
        content = [self._block(at) for at in sorted(self._pieces)]
        return self._response | {"output": {"message": {"content": content}}}

    def _add(self, at: int, fields: Json) -> None:
        for name, piece in fields.items():
            if isinstance(piece, str | bytes):
                self._pieces[at][name].append(piece)
                self._size += len(piece)
        if self._size > LONGEST_ANSWER:
            raise TooLong(self._section)

    def _block(self, at: int) -> Json:
        pieces = self._pieces[at]
        if use := self._started.get(at):
            return {"toolUse": use | {"input": parse_arguments("".join(pieces["input"]))}}
        if "answer" in pieces:
            return {"text": "".join(pieces["answer"])}
        if "redactedContent" in pieces:
            return {"reasoningContent": {"redactedContent": b"".join(pieces["redactedContent"])}}
        reasoning = {"text": "".join(pieces["text"])}
        if "signature" in pieces:
            reasoning["signature"] = "".join(pieces["signature"])
        return {"reasoningContent": {"reasoningText": reasoning}}
