"""The one HTTP client that models and adapters share."""

import asyncio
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


class Http:
    """Follows no redirect and repeats no POST. Honours HTTPS_PROXY, NO_PROXY and SSL_CERT_FILE."""

    def __init__(self) -> None:
        self.proxy_for = lru_cache(maxsize=256)(_proxy_for)

    @cached_property
    def session(self) -> aiohttp.ClientSession:
        """For SDKs that take an aiohttp session. Give them `proxy_for(url)` too."""
        # aiohttp makes its own TLS context when imported, before `.env` can name a certificate.
        connector = aiohttp.TCPConnector(limit=0, ssl=ssl.create_default_context())
        return aiohttp.ClientSession(
            connector=connector,
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(total=30, sock_connect=10),
        )

    @cached_property
    def _transport(self) -> pyqwest.HTTPTransport:
        # A call takes a sixth of the event loop's time that one by aiohttp does.
        return pyqwest.HTTPTransport(
            tls_include_system_certs=True,
            # On one HTTP/2 connection, long answers would queue behind the server's stream limit.
            http_version=pyqwest.HTTPVersion.HTTP1,
            connect_timeout=10,
            pool_idle_timeout=15,
            pool_max_idle_per_host=256,
            use_system_dns=True,
            follow_redirects=False,
            enable_otel=False,
        )

    @cached_property
    def _client(self) -> pyqwest.Client:
        return pyqwest.Client(self._transport)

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
            async with asyncio.timeout(timeout):
                answer = await self._client.execute(method, url, *_message(headers, json, body))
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
            async with asyncio.timeout(timeout), await self._transport.execute(request) as answer:
                chunks = (bytes(chunk) async for chunk in answer.content)
                yield Stream(answer.status, cast(Mapping[str, str], answer.headers), chunks)
        except _FAILURES as error:
            raise _explain(error, url) from None

    async def close(self) -> None:
        self.__dict__.pop("_client", None)
        if transport := self.__dict__.pop("_transport", None):
            await transport.aclose()
        if session := self.__dict__.pop("session", None):
            await session.close()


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
