"""One way to talk to any model provider."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, Protocol

from msgspec import Struct

from turnpost.logs import Explained
from turnpost.messages import File, Json


class ToolSpec(Struct, frozen=True):
    name: str
    description: str
    input_schema: Json


class ToolCall(Struct, frozen=True):
    id: str
    name: str
    arguments: Json | str
    """A string if the model wrote something other than a JSON object."""


class Said(Struct, frozen=True, omit_defaults=True):
    """One message of a prompt. Roles need not alternate."""

    role: Literal["user", "assistant", "tool"]
    text: str
    files: tuple[File, ...] = ()
    tool_calls: tuple[ToolCall, ...] = ()
    call_id: str = ""
    """The call that a tool message answers."""
    is_error: bool = False
    native: Any = None
    """What the provider wants back unchanged, such as signed reasoning. Plain JSON."""


class Prompt(Struct, frozen=True):
    system: str
    messages: Sequence[Said]
    tools: Sequence[ToolSpec] = ()
    model: str = ""
    """Default: `model.name`."""


class Completion(Struct, frozen=True):
    said: Said
    input_tokens: int = 0
    output_tokens: int = 0
    cut_short: bool = False
    """The model reached its output limit."""

    @property
    def text(self) -> str:
        return self.said.text


class ModelError(Explained):
    """The model gave no answer, retries and fallback included."""


class NoModel(ModelError):
    def __init__(self) -> None:
        super().__init__("no model is configured: set model.name, or run `turnpost init`")


class FilesRefused(ModelError):
    """The model does not take the prompt's images or PDFs."""


class PromptTooLong(ModelError):
    """The prompt does not fit the model's context."""


type OnText = Callable[[str], None]
"""Given each new piece of the answer. An empty piece means that the answer starts over."""


class Model(Protocol):
    async def complete(self, prompt: Prompt, on_text: OnText | None = None) -> Completion: ...
