"""The one HTTP client that models and adapters share."""

import re
import ssl
import time
import urllib.request
from collections.abc import Awaitable, Mapping
from email.utils import parsedate_to_datetime
from functools import cached_property
from typing import Any, NamedTuple, Self, cast

import aiohttp
import msgspec
import pyqwest
from yarl import URL

from turnpost.logs import Explained

_FAILURES = (OSError, pyqwest.ReadError, pyqwest.WriteError, pyqwest.RemoteProtocolError)
_HEADERS = {"User-Agent": "turnpost"}
_JSON_HEADERS = _HEADERS | {"Content-Type": "application/json; charset=utf-8"}


class NetworkError(Explained):
    pass


class Unreachable(NetworkError):
    """No connection was made, so the request had no effect."""


class Unanswered(NetworkError):
    """The request may have had its effect, but no whole answer came."""


class Response(NamedTuple):
    status: int
    headers: Mapping[str, str]
    """Looked up without regard to case."""
    body: bytes

    def json(self) -> Any:
        """Raises ValueError if the body is something else."""
        return msgspec.json.decode(self.body)


class Stream:
    """Use as `async with`. Iterating then yields the body as it arrives."""

    __slots__ = ("_answer", "_pending", "_remaining", "_url", "headers", "status")
    status: int
    headers: Mapping[str, str]

    def __init__(self, url: str, pending: Awaitable[pyqwest.Response]) -> None:
        self._url, self._pending = url, pending

    async def __aenter__(self) -> Self:
        try:
            self._answer = answer = await self._pending
        except _FAILURES as error:
            raise _explain(error, self._url) from None
        self.status, self.headers = answer.status, cast(Mapping[str, str], answer.headers)
        length = self.headers.get("Content-Length") or ""
        self._remaining = int(length) if length.isdecimal() else -1
        return self

    async def __aexit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        if self._remaining:
            await self._answer.aclose()
        if isinstance(error, _FAILURES):
            raise _explain(error, self._url) from None

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> bytes:
        # Asking for the end of a body of known length would cost a round of the event loop.
        if not self._remaining:
            raise StopAsyncIteration
        chunk = bytes(await anext(self._answer.content))
        self._remaining -= len(chunk)
        return chunk

    async def read(self, limit: int) -> bytes | None:
        """The whole body, or None as soon as it passes the limit."""
        body = bytearray()
        async for chunk in self:
            body += chunk
            if len(body) > limit:
                return None
        return bytes(body)


class _Client(NamedTuple):
    transport: pyqwest.HTTPTransport
    client: pyqwest.Client


class Http:
    """Follows no redirect and repeats no POST. Honours HTTPS_PROXY, NO_PROXY and SSL_CERT_FILE."""

    def __init__(self) -> None:
        self._clients: dict[float, _Client] = {}

    @cached_property
    def tls(self) -> ssl.SSLContext:
        # aiohttp makes its own when imported, before `.env` can name a certificate file.
        return ssl.create_default_context()

    @cached_property
    def session(self) -> aiohttp.ClientSession:
        """For SDKs that take an aiohttp session. They need `tls` and this module's `proxy_for`."""
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=self.tls),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(total=30, sock_connect=10),
        )

    async def request(
        self,
        method: str,
        url: str,
        *,
        headers: Mapping[str, str] | None = None,
        json: Any = None,
        body: bytes | None = None,
        timeout: float = 30,
    ) -> Response:
        try:
            client = self._client(timeout).client
            answer = await client.execute(method, url, *_message(headers, json, body))
        except _FAILURES as error:
            raise _explain(error, url) from None
        return Response(answer.status, cast(Mapping[str, str], answer.headers), answer.content)

    def stream(
        self,
        method: str,
        url: str,
        *,
        headers: Mapping[str, str] | None = None,
        json: Any = None,
        timeout: float = 30,
    ) -> Stream:
        request = pyqwest.Request(method, url, *_message(headers, json, None))
        return Stream(url, self._client(timeout).transport.execute(request))

    async def close(self) -> None:
        while self._clients:
            await self._clients.popitem()[1].transport.aclose()
        if session := self.__dict__.pop("session", None):
            await session.close()

    def _client(self, timeout: float) -> _Client:
        """One for each time limit, which spares the event loop a timer for each call."""
        if timeout not in self._clients:
            transport = pyqwest.HTTPTransport(
                tls_include_system_certs=True,
                # On one HTTP/2 connection, long answers would queue behind its limit on streams.
                http_version=pyqwest.HTTPVersion.HTTP1,
                timeout=timeout,
                connect_timeout=10,
                pool_idle_timeout=15,
                pool_max_idle_per_host=256,
                use_system_dns=True,
                follow_redirects=False,
                enable_otel=False,
            )
            self._clients[timeout] = _Client(transport, pyqwest.Client(transport))
        return self._clients[timeout]


def _message(
    headers: Mapping[str, str] | None, json: Any, body: bytes | None
) -> tuple[pyqwest.Headers, bytes | None]:
    merged: dict[Any, str] = {**(_HEADERS if json is None else _JSON_HEADERS), **(headers or {})}
    return pyqwest.Headers(merged), body if json is None else msgspec.json.encode(json)


def proxy_for(url: str) -> str | None:
    """The proxy that the environment names, for clients that do not look it up themselves."""
    target = URL(url)
    proxies = urllib.request.getproxies()
    proxy = proxies.get("https" if target.scheme in ("https", "wss") else "http")
    if not proxy or urllib.request.proxy_bypass(f"{target.host}:{target.port}"):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def seconds_to_wait(retry_after: str | None) -> float | None:
    """Reads a Retry-After header, which holds seconds or a date."""
    if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", retry_after := retry_after or ""):
        return float(retry_after)
    try:
        return max(0, parsedate_to_datetime(retry_after).timestamp() - time.time())
    except ValueError, OverflowError:
        return None


def _explain(error: Exception, url: str) -> NetworkError:
    # The host and the last cause alone, since the rest holds the URL, which may hold a token.
    host, cause = URL(url).host, str(error).rpartition("): ")[2] or "timed out"
    if isinstance(error, ConnectionError):
        return Unreachable(f"cannot connect to {host}: {cause}")
    return Unanswered(f"no answer from {host}: {cause}")
