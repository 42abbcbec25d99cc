"""The same clients for scripts, which have no server and need no event loop."""

import asyncio
import atexit
import threading
from functools import cache

from turnpost import config
from turnpost.contracts.model import Completion, Prompt
from turnpost.http import Http
from turnpost.models.retries import connect

_starting = threading.Lock()


@cache
def _background() -> tuple[asyncio.AbstractEventLoop, Http]:
    """One loop in a thread of its own, so that the caller's thread may be running another."""
    loop, http = asyncio.new_event_loop(), Http()
    threading.Thread(target=loop.run_forever, name="turnpost-models", daemon=True).start()
    atexit.register(lambda: asyncio.run_coroutine_threadsafe(http.close(), loop).result(5))
    return loop, http


class _BlockingModel:
    def __init__(self, provider: str, **given: str | None) -> None:
        configured = config.load().model
        values = configured.model_dump() | {"provider": provider}
        if configured.provider != provider:
            # One provider's key must not be sent to another.
            del values["api_key"], values["base_url"]
        values |= {name: value for name, value in given.items() if value is not None}
        self.settings = config.validate({"model": values}).model
        with _starting:
            self._loop, http = _background()
        self._model = connect(self.settings, http)

    def complete(self, prompt: Prompt) -> Completion:
        """Blocks until the answer is whole. Raises `ModelError`."""
        answer = asyncio.run_coroutine_threadsafe(self._model.complete(prompt), self._loop)
        try:
            return answer.result()
        finally:
            answer.cancel()


class OpenAILLM(_BlockingModel):
    """Any server of the OpenAI chat protocol. What is not given comes from `[model]`."""

    def __init__(
        self, model_id: str | None = None, base_url: str | None = None, api_key: str | None = None
    ) -> None:
        super().__init__("openai", name=model_id, base_url=base_url, api_key=api_key)


class BedrockLLM(_BlockingModel):
    """Amazon Bedrock. What is not given comes from `[model]`."""

    def __init__(self, region_name: str | None = None, model_id: str | None = None) -> None:
        super().__init__("bedrock", region=region_name, name=model_id)
