"""Says why a model gave no answer. A provider's own words are left out: they quote the prompt."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from turnpost.contracts.model import FilesRefused, ModelError, Prompt, PromptTooLong
from turnpost.http import seconds_to_wait
from turnpost.secrets import redact

LONGEST_ANSWER = 4_000_000
"""Characters, reasoning and tool arguments included."""

_CODE = re.compile(r"[A-Za-z_]{1,48}")
_ABOUT_FILES = re.compile(r"image|\bvision|multi-?modal|\bpdf\b", re.IGNORECASE)
_TOO_LONG = "the prompt is too long for this model; use /clear, or lower bot.history_messages"
_FIXES = {
    r"insufficient_quota": "the account has no credit left; check its billing",
    r"invalid.(schema.for.)?function|invalid 'tools|toolConfig\.tools": (
        "it takes fewer tools, or simpler schemas; give this agent fewer tools or MCP servers"
    ),
    r"context.(length|window|size)|too long|too many (input )?tokens": _TOO_LONG,
    r"inference profile": "set {section}.name to an inference profile's id",
    r"model identifier|model_not_found": "check {section}.name",
    r"(n't|not) support (tool|function)|tool.choice": "choose a model that can call tools",
    r"max_?(completion_)?tokens|maximum tokens": "check {section}.max_tokens",
}


class Transient(ModelError):
    """The same request may work later."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class TooLong(ModelError):
    def __init__(self, section: str) -> None:
        super().__init__(f"the model's answer is too long to take; set {section}.max_tokens")


class Filtered(ModelError):
    def __init__(self) -> None:
        super().__init__("the provider's content filter withheld the answer; rephrase the request")


class Refusal(NamedTuple):
    """An error as the provider sent it."""

    status: int
    code: str
    words: str
    headers: Mapping[str, str]

    def explain(self, host: str, section: str, model: str, prompt: Prompt) -> ModelError:
        code = f" ({self.code})" if _CODE.fullmatch(self.code) else ""
        cause = redact(f"{host} answered {self.status}{code} for the model {model}")
        fix, has_files = self._fix(), any(said.files for said in prompt.messages)
        if (fix == _TOO_LONG and self.status in (400, 422)) or (
            self.status == 413 and not has_files
        ):
            return PromptTooLong(f"{cause}: {_TOO_LONG}")
        if has_files and (
            self.status in (400, 413, 415, 422)
            or (self.status != 429 and _ABOUT_FILES.search(self.words.replace(model, "")))
        ):
            return FilesRefused(f"{cause}: it does not take these images or PDFs")
        if self.code != "insufficient_quota" and (
            self.status in (408, 409, 424, 429) or self.status >= 500
        ):
            state = "its rate limit is reached" if self.status == 429 else "it is failing"
            return Transient(f"{cause}: {state}; try again later", self._retry_after())
        return ModelError(f"{cause}: {fix.format(section=section)}")

    def _fix(self) -> str:
        match self.status:
            case 401 | 403:
                return "check {section}.api_key or the AWS credentials, and access to the model"
            case status if status < 400:
                return "set {section}.base_url to the address that it redirects to"
        for pattern, fix in _FIXES.items():
            if re.search(pattern, f"{self.code} {self.words[:2000]}", re.IGNORECASE):
                return fix
        if self.status in (404, 405):
            return "check {section}.name and {section}.base_url"
        return "it refused the request; its own log says why"

    def _retry_after(self) -> float | None:
        with suppress(KeyError, ValueError):
            return max(0, float(self.headers["retry-after-ms"]) / 1000)
        return seconds_to_wait(self.headers.get("retry-after"))
