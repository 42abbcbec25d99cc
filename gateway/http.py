"""The one HTTP client that models and adapters share."""

import ssl
import urllib.request
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, cast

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


class Stream(NamedTuple):
    status: int
    headers: Mapping[str, str]
    chunks: AsyncIterator[bytes]


class _Client(NamedTuple):
    transport: pyqwest.HTTPTransport
    client: pyqwest.Client


class Http:
    """Follows no redirect and repeats no POST. Honours HTTPS_PROXY, NO_PROXY and SSL_CERT_FILE."""

    def __init__(self) -> None:
        self.proxy_for = lru_cache(maxsize=256)(_proxy_for)
        self._clients: dict[float, _Client] = {}

    @cached_property
    def tls(self) -> ssl.SSLContext:
        # aiohttp makes its own when imported, before `.env` can name a certificate file.
        return ssl.create_default_context()

    @cached_property
    def session(self) -> aiohttp.ClientSession:
        """For SDKs that take an aiohttp session. Give them `tls` and `proxy_for(url)` too."""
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

    @asynccontextmanager
    async def stream(
        self,
        method: str,
        url: str,
        *,
        headers: Mapping[str, str] | None = None,
        json: Any = None,
        timeout: float = 30,
    ) -> AsyncIterator[Stream]:
        request = pyqwest.Request(method, url, *_message(headers, json, None))
        try:
            # Dropping the answer closes it, a round of the event loop sooner than `aclose`.
            answer = await self._client(timeout).transport.execute(request)
            yield Stream(answer.status, cast(Mapping[str, str], answer.headers), _body(answer))
        except _FAILURES as error:
            raise _explain(error, url) from None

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


async def _body(answer: pyqwest.Response) -> AsyncIterator[bytes]:
    remaining = int(answer.headers.get("Content-Length") or -1)
    async for chunk in answer.content:
        yield bytes(chunk)
        if not (remaining := remaining - len(chunk)):
            return  # asking for the end would take another round of the event loop


def _message(
    headers: Mapping[str, str] | None, json: Any, body: bytes | None
) -> tuple[pyqwest.Headers, bytes | None]:
    merged: dict[Any, str] = {**(_HEADERS if json is None else _JSON_HEADERS), **(headers or {})}
    return pyqwest.Headers(merged), body if json is None else msgspec.json.encode(json)


def _proxy_for(url: str) -> str | None:
    target = URL(url)
    proxies = urllib.request.getproxies()
    proxy = proxies.get("https" if target.scheme in ("https", "wss") else "http")
    if not proxy or urllib.request.proxy_bypass(f"{target.host}:{target.port}"):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _explain(error: Exception, url: str) -> NetworkError:
    # The host and the last cause alone, since the rest holds the URL, which may hold a token.
    host, cause = URL(url).host, str(error).rpartition("): ")[2] or "timed out"
    if isinstance(error, ConnectionError):
        return Unreachable(f"cannot connect to {host}: {cause}")
    return Unanswered(f"no answer from {host}: {cause}")
