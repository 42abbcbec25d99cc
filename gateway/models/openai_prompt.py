"""Writes a prompt in the OpenAI chat protocol."""

from base64 import b64encode

import msgspec

from turnpost.contracts.model import Prompt, Said, ToolCall
from turnpost.messages import File, Json
from turnpost.models.common import OPENING, result_text


def body(model: str, prompt: Prompt, *, alternate: bool) -> Json:
    messages = [
        _with_files_or_tools(said, model)
        if said.files or said.tool_calls or said.role == "tool"
        else {"role": said.role, "content": said.text}
        for said in prompt.messages
        if said.text or said.tool_calls or said.role != "assistant"
    ]
    if alternate:
        messages = _alternating(messages)
    if prompt.system:
        messages.insert(0, {"role": "system", "content": prompt.system})
    request: Json = {"model": model, "messages": messages}
    if prompt.tools:
        request["tools"] = [
            {
                "type": "function",
                "function": {
                    "name": tool.name,
                    "description": tool.description,
                    "parameters": {"type": "object", "properties": {}} | tool.input_schema,
                },
            }
            for tool in prompt.tools
        ]
    return request


def _with_files_or_tools(said: Said, model: str) -> Json:
    if said.role == "tool":
        return {"role": "tool", "tool_call_id": said.call_id, "content": result_text(said)}
    if said.files:
        return {"role": said.role, "content": [*map(_file, said.files), *_parts(said.text)]}
    native = (said.native or {}).get(f"openai:{model}", {})
    calls = [_call(call) | native.get("calls", {}).get(call.id, {}) for call in said.tool_calls]
    message: Json = {"role": "assistant", "content": said.text or None, "tool_calls": calls}
    return {**message, **native.get("message", {})}


def _call(call: ToolCall) -> Json:
    # Servers that parse the history refuse arguments that are not an object.
    arguments = msgspec.json.encode({} if isinstance(call.arguments, str) else call.arguments)
    function = {"name": call.name, "arguments": arguments.decode()}
    return {"id": call.id, "type": "function", "function": function}


def _file(file: File) -> Json:
    url = f"data:{file.media_type};base64,{b64encode(file.content).decode()}"
    if file.media_type.startswith("image/"):
        return {"type": "image_url", "image_url": {"url": url}}
    return {"type": "file", "file": {"filename": file.name, "file_data": url}}


def _parts(content: str | list[Json]) -> list[Json]:
    if isinstance(content, list):
        return content
    return [{"type": "text", "text": content}] if content else []


def _alternating(messages: list[Json]) -> list[Json]:
    joined: list[Json] = []
    for message in messages:
        if not joined and message["role"] != "user":
            joined.append({"role": "user", "content": OPENING})
        if joined and joined[-1]["role"] == message["role"] != "tool":
            parts = _parts(joined.pop()["content"]) + _parts(message["content"])
            message["content"] = parts
        joined.append(message)
    return joined
