"""A client for any server of the OpenAI chat protocol."""

import re
from collections.abc import AsyncIterable
from contextlib import suppress
from enum import Enum

from yarl import URL

from turnpost.config.settings import EndpointSettings
from turnpost.contracts.model import Completion, ModelError, OnText, Prompt
from turnpost.http import Http, NetworkError, Stream, Unreachable
from turnpost.messages import Json
from turnpost.models import openai_prompt
from turnpost.models.failures import Refusal, TooLong, Transient
from turnpost.models.openai_answer import Answer, Reported, refusal

# A stream wraps each token in some 250 bytes.
_MOST_BYTES = 64 << 20
_WITH_USAGE = {"include_usage": True}


class _Quirk(Enum):
    """A way in which servers differ, and the words of the refusal that gives it away."""

    NO_STREAM_OPTIONS = r"stream_options|include_usage"
    NO_STREAM = r"\bstream(ing)?\b"
    NEW_TOKEN_LIMIT = r"max_completion_tokens"
    ALTERNATE_ROLES = r"alternat"


class OpenAI:
    def __init__(self, settings: EndpointSettings, section: str, http: Http) -> None:
        self.settings = settings
        self._section = section
        self._http = http
        base = URL(settings.url)
        path = base.path.rstrip("/").removesuffix("/chat/completions")
        self._url = str(base.with_path(f"{path}/chat/completions", keep_query=True))
        self._host = base.host or ""
        key = settings.api_key.get_secret_value()
        self._headers = {"Authorization": f"Bearer {key}"} if key else {}
        self._quirks: dict[str, tuple[_Quirk, ...]] = {}

    async def complete(self, model: str, prompt: Prompt, on_text: OnText | None) -> Completion:
        quirks = self._quirks.get(model, ())
        while True:
            outcome = await self._post(model, prompt, on_text, quirks)
            if isinstance(outcome, Answer):
                # Kept only once they have worked, since a refusal may just quote the prompt.
                self._quirks[model] = quirks
                return outcome.completion(model, prompt)
            if not (quirk := _quirk_behind(outcome, quirks)):
                raise outcome.explain(self._host, self._section, model, prompt)
            quirks = (*quirks, quirk)

    def _body(self, model: str, prompt: Prompt, stream: bool, quirks: tuple[_Quirk, ...]) -> Json:
        body = openai_prompt.body(model, prompt, alternate=_Quirk.ALTERNATE_ROLES in quirks)
        if limit := self.settings.max_tokens:
            # Some servers ignore the newer name, whereas those that want it say so.
            newer = _Quirk.NEW_TOKEN_LIMIT in quirks
            body["max_completion_tokens" if newer else "max_tokens"] = limit
        if stream and _Quirk.NO_STREAM not in quirks:
            body["stream"] = True
            if _Quirk.NO_STREAM_OPTIONS not in quirks:
                body["stream_options"] = _WITH_USAGE
        return body

    async def _post(
        self, model: str, prompt: Prompt, on_text: OnText | None, quirks: tuple[_Quirk, ...]
    ) -> Answer | Refusal:
        answer = Answer(self._section, on_text)
        try:
            async with self._http.stream(
                "POST",
                self._url,
                headers=self._headers,
                json=self._body(model, prompt, on_text is not None, quirks),
                timeout=self.settings.timeout_seconds,
            ) as response:
                if response.status != 200:
                    return refusal(response.status, await self._whole(response), response.headers)
                if "event-stream" in response.headers.get("Content-Type", ""):
                    await self._read_events(response, answer)
                else:
                    answer.take_whole(await self._whole(response))
        except Reported as reported:
            return reported.refusal
        except NetworkError as error:
            setting = "base_url" if isinstance(error, Unreachable) else "timeout_seconds"
            raise Transient(f"{error}; check the server and {self._section}.{setting}") from None
        except ValueError:
            raise ModelError(
                f"{self._host} did not answer in the OpenAI chat protocol; "
                f"check {self._section}.base_url, which usually ends in /v1"
            ) from None
        if not answer.finished:
            raise Transient(f"the answer from {self._host} broke off; try again later")
        return answer

    async def _whole(self, response: Stream) -> bytes:
        if (body := await response.read(_MOST_BYTES)) is None:
            raise TooLong(self._section)
        return body

    async def _read_events(self, chunks: AsyncIterable[bytes], answer: Answer) -> None:
        pending, size = bytearray(), 0
        async for chunk in chunks:
            size += len(chunk)
            if size > _MOST_BYTES:
                raise TooLong(self._section)
            unread = max(len(pending) - 2, 0)
            pending += chunk
            end = pending.rfind(b"\n\n", unread)
            if (end := max(end, pending.rfind(b"\n\r\n", max(end, unread)))) >= 0:
                answer.take_events(pending[:end])
                del pending[:end]
        # The last event may lack its end because the server omits it, or because it was cut off.
        if pending.strip():
            with suppress(ValueError):
                answer.take_events(pending)


def _quirk_behind(refused: Refusal, known: tuple[_Quirk, ...]) -> _Quirk | None:
    if refused.status in (400, 422):
        for quirk in _Quirk:
            if quirk not in known and re.search(quirk.value, refused.words):
                return quirk
    return None
