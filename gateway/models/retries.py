"""Tries the model again after a passing failure, and then the fallback."""

import asyncio
import random
from collections.abc import Sequence
from time import monotonic
from typing import Protocol

from turnpost.config.settings import EndpointSettings, ModelSettings
from turnpost.contracts.model import (
    Completion,
    FilesRefused,
    Model,
    ModelError,
    NoModel,
    OnText,
    Prompt,
    PromptTooLong,
)
from turnpost.http import Http
from turnpost.logs import log
from turnpost.models.failures import Transient
from turnpost.models.openai import OpenAI

_MENDABLE = (FilesRefused, PromptTooLong)
_PAUSES = (0.25, 1, 3, 6)
_LONGEST_WAIT = 14.0
"""Seconds of pauses for one prompt, over both endpoints."""


class Endpoint(Protocol):
    settings: EndpointSettings

    async def complete(self, model: str, prompt: Prompt, on_text: OnText | None) -> Completion:
        """Makes one attempt."""


def connect(settings: ModelSettings, http: Http) -> Model:
    """Opens no connection until the first prompt."""
    fallback = (
        endpoint_for(settings.fallback, "model.fallback", http) if settings.fallback else None
    )
    return _Persistent(endpoint_for(settings, "model", http), fallback)


def endpoint_for(settings: EndpointSettings, section: str, http: Http) -> Endpoint:
    if settings.provider == "bedrock":
        from turnpost.models.bedrock import Bedrock

        return Bedrock(settings, section)
    return OpenAI(settings, section, http)


class _Persistent:
    def __init__(self, first: Endpoint, fallback: Endpoint | None) -> None:
        self._first = first
        self._fallback = fallback

    async def complete(self, prompt: Prompt, on_text: OnText | None = None) -> Completion:
        # Whatever the prompt names: unless a model is set up, nobody chose the default address.
        if not self._first.settings.name:
            raise NoModel
        model = prompt.model or self._first.settings.name
        attempts = _Attempts(prompt, on_text)
        if self._fallback is None:
            return await attempts.make(self._first, model, _PAUSES)
        try:
            return await attempts.make(self._first, model, _PAUSES[:2])
        except ModelError as error:
            log.warning("asking the fallback model", error=error)
            try:
                name = self._fallback.settings.name or model
                return await attempts.make(self._fallback, name, _PAUSES)
            except ModelError as second:
                # If either would answer a lighter prompt, the caller should get to try that.
                kinds = type(error), type(second)
                failure = next((kind for kind in _MENDABLE if kind in kinds), ModelError)
                raise failure(f"{error}. The fallback failed too: {second}") from None


class _Attempts:
    """What one prompt's attempts share: the time left to wait, and the text already shown."""

    __slots__ = ("_on_text", "_patience", "_prompt", "_shown")

    def __init__(self, prompt: Prompt, on_text: OnText | None) -> None:
        self._prompt = prompt
        self._on_text = on_text
        self._patience = _LONGEST_WAIT
        self._shown = False

    async def make(self, endpoint: Endpoint, model: str, pauses: Sequence[float]) -> Completion:
        # A model that hangs gets one time-out, which leaves the fallback time to answer.
        deadline = monotonic() + endpoint.settings.timeout_seconds
        while True:
            if self._shown:
                self._show("")
            try:
                show = self._show if self._on_text else None
                return await endpoint.complete(model, self._prompt, show)
            except Transient as error:
                if not pauses:
                    raise
                pause = error.retry_after
                if pause is None:
                    pause = pauses[0] * random.uniform(0.75, 1.25)
                if pause > min(self._patience, deadline - monotonic()):
                    raise
                log.warning("asking the model again", error=error, seconds=round(pause, 2))
            pauses = pauses[1:]
            self._patience -= pause
            await asyncio.sleep(pause)

    def _show(self, text: str) -> None:
        self._shown = bool(text)
        if self._on_text:
            self._on_text(text)
