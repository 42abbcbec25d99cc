"""A client for Bedrock's Converse and ConverseStream. boto3 blocks, so calls run in threads."""

import asyncio
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Any

import boto3
import urllib3
from botocore import UNSIGNED, exceptions
from botocore.config import Config
from botocore.eventstream import ParserError

from turnpost.config.settings import EndpointSettings
from turnpost.contracts.model import Completion, ModelError, OnText, Prompt
from turnpost.messages import Json
from turnpost.models import bedrock_prompt
from turnpost.models.bedrock_answer import StreamedAnswer, completion
from turnpost.models.failures import Refusal, Transient

# Threads and connections are made as needed. A cancelled call keeps its thread until it ends.
_MOST_CALLS = 1024
_STATUS_IN_STREAM = {"validationException": 400, "throttlingException": 429}
_NETWORK_ERRORS = (
    exceptions.ConnectionError,
    exceptions.HTTPClientError,
    urllib3.exceptions.HTTPError,
    ParserError,
    TimeoutError,
)


class Bedrock:
    def __init__(self, settings: EndpointSettings, section: str) -> None:
        self.settings = settings
        self._section = section
        self._threads = ThreadPoolExecutor(_MOST_CALLS, thread_name_prefix="bedrock")
        self._lock = threading.Lock()
        self._client: Any = None
        self._unstreamed: set[str] = set()

    async def complete(self, model: str, prompt: Prompt, on_text: OnText | None) -> Completion:
        request = bedrock_prompt.request(model, prompt, self.settings.max_tokens)
        stream_to = None if model in self._unstreamed else on_text
        outcome = await self._call(request, stream_to)
        # Streaming takes a permission of its own, and some models stream only without tools.
        if (
            stream_to
            and isinstance(outcome, Refusal)
            and outcome.status in (400, 403)
            and "stream" in outcome.words.lower()
        ):
            stream_to = None
            outcome = await self._call(request, None)
            if not isinstance(outcome, Refusal):
                self._unstreamed.add(model)
        if isinstance(outcome, Refusal):
            raise outcome.explain("Bedrock", self._section, model, prompt)
        answer = completion(outcome, self._section, model, prompt)
        if on_text and not stream_to and answer.text:
            on_text(answer.text)
        return answer

    async def _call(self, request: Json, on_text: OnText | None) -> Json | Refusal:
        loop = asyncio.get_running_loop()
        abandoned = False

        def show(text: str) -> None:
            if on_text and not abandoned:
                on_text(text)

        def converse() -> Json:
            client = self._connect()
            if on_text is None:
                whole: Json = client.converse(**request)
                return whole
            answer = StreamedAnswer(self._section)
            with closing(client.converse_stream(**request)["stream"]) as events:
                for event in events:
                    if abandoned:
                        break
                    if text := answer.take(event):
                        loop.call_soon_threadsafe(show, text)
            return answer.response()

        try:
            async with asyncio.timeout(self.settings.timeout_seconds):
                return await loop.run_in_executor(self._threads, converse)
        except exceptions.ClientError as error:
            refusal = _refusal(error.response)
            if refusal.code.startswith("ExpiredToken"):
                # A client reads AWS's credentials file only once, and it may be renewed by now.
                self._client = None
            return refusal
        except (*_NETWORK_ERRORS, exceptions.BotoCoreError) as error:
            raise self._explain(error) from None
        finally:
            abandoned = True

    def _connect(self) -> Any:
        """In a thread, since it reads files and may ask the network for credentials."""
        with self._lock:
            self._client = client = self._client or _client(self.settings)
            return client

    def _explain(self, error: Exception) -> ModelError:
        kind, section = type(error).__name__, self._section
        match error:
            case exceptions.NoRegionError() | exceptions.InvalidRegionError():
                return ModelError(f"Bedrock needs a region: set {section}.region, as in us-east-1")
            case exceptions.ParamValidationError():
                return ModelError("boto3 refused the prompt; check the tools' names and schemas")
            case exceptions.SSLError():
                return Transient("no trusted connection to Bedrock; check SSL_CERT_FILE")
            case _ if isinstance(error, _NETWORK_ERRORS):
                return Transient(
                    f"no answer from Bedrock: {kind}; "
                    f"check the network, {section}.region and {section}.timeout_seconds"
                )
        # A client that was made without credentials never looks for them again.
        self._client = None
        return ModelError(
            f"no usable AWS credentials ({kind}): sign in to AWS, or set {section}.api_key"
        )


def _client(settings: EndpointSettings) -> Any:
    key = settings.api_key.get_secret_value()
    client = boto3.Session().client(
        "bedrock-runtime",
        region_name=settings.region or os.environ.get("AWS_REGION") or None,
        endpoint_url=settings.base_url or None,
        verify=os.environ.get("SSL_CERT_FILE") or None,
        config=Config(
            max_pool_connections=_MOST_CALLS,
            connect_timeout=10,
            read_timeout=settings.timeout_seconds,
            retries={"total_max_attempts": 1},
            signature_version=UNSIGNED if key else None,
        ),
    )
    if key:
        # botocore itself takes an API key only from the environment, for the whole process.
        def authorize(request: Any, **_: object) -> None:
            request.headers["Authorization"] = f"Bearer {key}"

        client.meta.events.register("before-send", authorize)
    return client


def _refusal(response: Json) -> Refusal:
    error, metadata = response.get("Error", {}), response.get("ResponseMetadata", {})
    code = error.get("Code") or ""
    status = metadata.get("HTTPStatusCode") or _STATUS_IN_STREAM.get(code, 500)
    return Refusal(status, code, error.get("Message") or "", metadata.get("HTTPHeaders", {}))
