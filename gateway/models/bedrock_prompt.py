"""Writes a prompt as the arguments of Converse."""

import re
from base64 import b64decode
from collections.abc import Iterator, Sequence
from itertools import count

from turnpost.contracts.model import FilesRefused, Prompt, Said, ToolSpec
from turnpost.messages import File, Json
from turnpost.models.common import CLOSING, OPENING, result_text

_IMAGES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_NOT_IN_NAME = re.compile(r"[^A-Za-z0-9_-]")
_NOT_IN_ID = re.compile(r"[^A-Za-z0-9_.:-]")


def request(model: str, prompt: Prompt, max_tokens: int | None) -> Json:
    arguments: Json = {"modelId": model, "messages": _messages(prompt.messages, model)}
    if prompt.system.strip():
        arguments["system"] = [{"text": prompt.system}]
    if tools := prompt.tools or _withdrawn(prompt.messages):
        arguments["toolConfig"] = {"tools": [_tool(tool) for tool in tools]}
    if max_tokens:
        arguments["inferenceConfig"] = {"maxTokens": max_tokens}
    return arguments


def _messages(history: Sequence[Said], model: str) -> list[Json]:
    """Roles must alternate, from the user to the user, and no text may be blank."""
    messages: list[Json] = []
    numbers = count(1)
    for said in history:
        role = "assistant" if said.role == "assistant" else "user"
        if blocks := _blocks(said, model, numbers):
            if not messages or messages[-1]["role"] != role:
                messages.append({"role": role, "content": []})
            messages[-1]["content"] += blocks
    if not messages or messages[0]["role"] != "user":
        messages.insert(0, {"role": "user", "content": [{"text": OPENING}]})
    if messages[-1]["role"] != "user":
        messages.append({"role": "user", "content": [{"text": CLOSING}]})
    return messages


def _blocks(said: Said, model: str, numbers: Iterator[int]) -> list[Json]:
    if said.role == "tool":
        content = [{"text": result_text(said)}]
        return [{"toolResult": {"toolUseId": _id(said.call_id), "content": content}}]
    if native := (said.native or {}).get(f"bedrock:{model}"):
        return [_restored(block) for block in native]
    blocks = [_file(file, next(numbers)) for file in said.files]
    if said.text.strip():
        blocks.append({"text": said.text})
    elif blocks:
        blocks.append({"text": "(See the attachment.)"})
    return blocks + [tool_use(call.id, call.name, call.arguments) for call in said.tool_calls]


def tool_use(call_id: str, name: str, arguments: Json | str) -> Json:
    given = {} if isinstance(arguments, str) else arguments
    return {"toolUse": {"toolUseId": _id(call_id), "name": _name(name), "input": given}}


def _restored(block: Json) -> Json:
    match block:
        case {"reasoningContent": {"redactedContent": encoded}}:
            return {"reasoningContent": {"redactedContent": b64decode(encoded)}}
        case _:
            return block


def _file(file: File, number: int) -> Json:
    source = {"bytes": file.content}
    if file.media_type in _IMAGES:
        return {"image": {"format": file.media_type.removeprefix("image/"), "source": source}}
    if file.media_type != "application/pdf":
        raise FilesRefused("Bedrock takes only PNG, JPEG, GIF and WebP images, and PDFs")
    # Names must be plain, and differ from each other.
    name = " ".join([*re.findall(r"[A-Za-z0-9]+", file.name[:100]), f"({number})"])
    return {"document": {"format": "pdf", "name": name, "source": source}}


def _withdrawn(history: Sequence[Said]) -> list[ToolSpec]:
    """A history with calls is refused unless the request lists tools."""
    names = dict.fromkeys(_name(call.name) for said in history for call in said.tool_calls)
    return [ToolSpec(name, "No longer available. Do not call it.", {}) for name in names]


def _tool(tool: ToolSpec) -> Json:
    return {
        "toolSpec": {
            "name": tool.name,
            "description": tool.description.strip() or tool.name,
            "inputSchema": {"json": {"type": "object"} | tool.input_schema},
        }
    }


def _id(call_id: str) -> str:
    """Another provider may have made it, earlier in the turn."""
    return _NOT_IN_ID.sub("_", call_id)[-64:]


def _name(name: str) -> str:
    """The model may have made it up."""
    return _NOT_IN_NAME.sub("_", name)[:64] or "_"
