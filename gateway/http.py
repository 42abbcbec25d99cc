"""The one HTTP client that models and adapters share."""

import ssl
import urllib.request
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import aiohttp
import msgspec
from yarl import URL

from turnpost.logs import Explained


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
        # aiohttp's `trust_env` would look the proxy up, in a thread, for every request.
        self.proxy_for = lru_cache(maxsize=256)(_proxy_for)

    @cached_property
    def session(self) -> aiohttp.ClientSession:
        """For SDKs that take an aiohttp session. Give them `proxy_for(url)` too."""
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ttl_dns_cache=60, ssl=_tls()),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=_deadline(30),
            headers={"User-Agent": "turnpost"},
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
            async with self._open(method, url, headers, json, body, timeout) as response:
                return Response(response.status, response.headers, await response.read())
        except (aiohttp.ClientError, TimeoutError) as error:
            raise _explain(error, url) from None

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
        try:
            async with self._open(method, url, headers, json, None, timeout) as response:
                yield Stream(response.status, response.headers, response.content.iter_any())
        except (aiohttp.ClientError, TimeoutError) as error:
            raise _explain(error, url) from None

    async def close(self) -> None:
        if session := self.__dict__.pop("session", None):
            await session.close()

    def _open(
        self,
        method: str,
        url: str,
        headers: Mapping[str, str] | None,
        json: Any,
        body: bytes | None,
        timeout: float,
    ) -> aiohttp.client._RequestContextManager:
        if json is not None:
            body = msgspec.json.encode(json)
            headers = {"Content-Type": "application/json; charset=utf-8", **(headers or {})}
        return self.session.request(
            method,
            url,
            data=body,
            headers=headers,
            proxy=self.proxy_for(url),
            timeout=_deadline(timeout),
            allow_redirects=False,
        )


def _tls() -> ssl.SSLContext:
    # aiohttp makes its own when imported, before `.env` can name a certificate file.
    return ssl.create_default_context()


@lru_cache
def _deadline(seconds: float) -> aiohttp.ClientTimeout:
    return aiohttp.ClientTimeout(total=seconds, sock_connect=10)


def _proxy_for(url: str) -> str | None:
    target = URL(url)
    proxies = urllib.request.getproxies()
    proxy = proxies.get("https" if target.scheme in ("https", "wss") else "http")
    if not proxy or urllib.request.proxy_bypass(f"{target.host}:{target.port}"):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _explain(error: Exception, url: str) -> NetworkError:
    # The host alone, since a path may hold a token.
    host = URL(url).host
    match error:
        case aiohttp.ClientConnectorError():
            return Unreachable(f"cannot connect to {host}: {error.__cause__ or error.strerror}")
        case aiohttp.ConnectionTimeoutError():
            return Unreachable(f"cannot connect to {host}: timed out")
        case aiohttp.ClientHttpProxyError():
            return Unreachable(f"the proxy answered {error.status} for {host}")
        case _:
            return Unanswered(f"no answer from {host}: {type(error).__name__}")
