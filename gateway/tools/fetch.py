"""A tool that reads public web pages, and cannot be steered into the private network."""

import asyncio
import codecs
import re
import ssl
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from ipaddress import ip_address
from typing import NamedTuple
from urllib.parse import unquote

import aiohttp
from yarl import URL

from turnpost.contracts.agent import Agent, Context, Runtime, Tool, ToolError
from turnpost.contracts.model import ToolSpec
from turnpost.http import proxy_for
from turnpost.messages import Json
from turnpost.tools.addresses import Policy, Resolver, is_public, literal, system_resolver
from turnpost.tools.page_text import page_text

_LONGEST_URL = 4096
_LONGEST_TEXT = 200_000
_MOST_REDIRECTS = 5
_TEXT_TYPE = re.compile(r"text/.+|application/(.+\+)?(json|xml|yaml|javascript)")
# Python's other codecs take quadratic time, or make text that cannot be stored.
_NOT_FOR_PAGES = ("punycode", "idna", "utf-7", "unicode-escape", "raw-unicode-escape")
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_DECLARED_CHARSET = re.compile(
    rb"""<(?:meta\s[^<>]*?charset|\?xml\s[^<>]*?encoding)\s*=[\s"']*([\w-]+)""", re.IGNORECASE
)
# Browsers read each of these as its superset, and pages rely on that.
_SUPERSETS = {
    "ascii": "cp1252",
    "iso8859-1": "cp1252",
    "gb2312": "gb18030",
    "shift_jis": "cp932",
    "euc_kr": "cp949",
}
_URL_END = r"""(?=[.,;:!?)\]*_']{0,8}(?:$|[\s<>"|`\\]))"""


class _Page(NamedTuple):
    text: str
    is_html: bool
    whole: bool


class Fetch(Tool):
    """`proxy_resolves` hands host names to the proxy, which must then guard the network itself."""

    spec = ToolSpec(
        "fetch",
        "Read a public web page as text. Give the address exactly as you found it.",
        {
            "type": "object",
            "properties": {"url": {"type": "string", "description": "An http or https address"}},
            "required": ["url"],
            "additionalProperties": False,
        },
    )
    repeatable = True

    def __init__(
        self,
        resolver: Resolver = system_resolver,
        policy: Policy = is_public,
        *,
        max_bytes: int = 2 << 20,
        timeout_seconds: float = 20,
        proxy_resolves: bool = False,
    ) -> None:
        self._resolver = resolver
        self._policy = policy
        self._max_bytes = max_bytes
        self._timeout = timeout_seconds
        self._proxy_resolves = proxy_resolves

    def check(self, arguments: Json) -> None:
        self._target(arguments.get("url"))

    def needs_approval(self, arguments: Json, context: Context) -> bool:
        """An address that the model composed can carry what it has read to a stranger."""
        url = str(arguments.get("url"))
        return _may_hold_private(context) and not (
            any(_appears(url, text) for text in _written_by_people(context))
            or _found_by_tools(url, context.runtime)
        )

    async def call(self, arguments: Json, context: Context) -> str:
        url = self._target(arguments.get("url"))
        try:
            async with asyncio.timeout(self._timeout):
                for _ in range(_MOST_REDIRECTS + 1):
                    answer = await self._get(url)
                    if isinstance(answer, _Page):
                        return await asyncio.to_thread(_readable, answer, url)
                    url = self._target(answer, base=url)
        except TimeoutError:
            raise ToolError(f"{url.host} did not answer within {self._timeout:g} s") from None
        except aiohttp.ClientHttpProxyError as error:
            raise ToolError(f"the proxy answered {error.status} for {url.host}") from None
        except (aiohttp.ClientError, OSError, ValueError) as error:
            raise ToolError(f"cannot read from {url.host}: {type(error).__name__}") from None
        raise ToolError(f"the page redirects more than {_MOST_REDIRECTS} times")

    def _target(self, written: object, base: URL | None = None) -> URL:
        what = "the redirect's target" if base else "argument url"
        if not isinstance(written, str) or len(written) > _LONGEST_URL:
            raise ToolError(f"{what} must be a string of at most {_LONGEST_URL} characters")
        try:
            url = base.join(URL(written)) if base else URL(written)
            valid = url.scheme in ("http", "https") and url.host and url.port
        except ValueError:
            valid = False
        if not valid or url.user or url.password:
            raise ToolError(f"{what} must be an http or https address, with no user or password")
        if (address := literal(url.raw_host or "")) and not self._policy(address):
            raise ToolError(f"{url.host} is not a public address")
        return url

    async def _routes(self, url: URL, proxied: bool) -> Sequence[URL]:
        """The URL with each checked address in place of its host, so DNS is not asked twice."""
        host = url.raw_host or ""
        if address := literal(host):
            return [url.with_host(str(address))]
        if proxied and self._proxy_resolves:
            return [url]
        try:
            found = await self._resolver(host)
        except OSError:
            found = ()
        if not found:
            raise ToolError(f"cannot find the host {url.host}")
        if not all(self._policy(ip_address(address)) for address in found):
            raise ToolError(f"{url.host} is not a public address")
        return [url.with_host(address) for address in found]

    async def _get(self, url: URL) -> _Page | str:
        """The page, or where it redirects to."""
        proxy = proxy_for(str(url.origin()))
        *others, last = await self._routes(url, proxied=proxy is not None)
        for route in others:
            try:
                return await self._request(url, route, proxy)
            except (
                aiohttp.ClientConnectorError,
                aiohttp.ConnectionTimeoutError,
                aiohttp.ClientHttpProxyError,
            ):
                continue
        return await self._request(url, last, proxy)

    async def _request(self, url: URL, route: URL, proxy: str | None) -> _Page | str:
        # A session for each request, so that strangers' sites share no cookie or connection.
        async with aiohttp.request(
            "GET",
            route,
            headers={"Host": url.host_port_subcomponent or "", "User-Agent": "turnpost"},
            server_hostname=url.raw_host if url.scheme == "https" else None,
            ssl=self._tls,
            proxy=proxy,
            allow_redirects=False,
            max_field_size=64 << 10,  # a Content-Security-Policy can exceed the default 8 KiB
            timeout=aiohttp.ClientTimeout(sock_connect=5),
        ) as response:
            if response.status in (301, 302, 303, 307, 308) and "Location" in response.headers:
                return response.headers["Location"]
            if response.status >= 300:
                raise ToolError(f"{url.host} answered {response.status}")
            if not _TEXT_TYPE.fullmatch(response.content_type):
                raise ToolError(f"the page is {response.content_type[:80]}, not text")
            try:
                body = await response.content.readexactly(self._max_bytes + 1)
            except asyncio.IncompleteReadError as ended:
                body = ended.partial
            text = _decode(body[: self._max_bytes], response.charset, response.content_type)
            return _Page(text, "html" in response.content_type, len(body) <= self._max_bytes)

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        # aiohttp's own is made on import, before `.env` can set SSL_CERT_FILE.
        return ssl.create_default_context()


def _decode(body: bytes, charset: str | None, content_type: str) -> str:
    """By its byte-order mark, else its header, else its own markup, else as UTF-8."""
    charset = next((c for mark, c in _BYTE_ORDER_MARKS.items() if body.startswith(mark)), charset)
    if charset and (text := _decode_as(body, charset)):
        return text
    if content_type.endswith(("html", "xml")) and (found := _DECLARED_CHARSET.search(body[:4096])):
        declared = found[1].decode()
        # A declaration that could be read as ASCII is wrong if it says UTF-16.
        if not declared.lower().startswith("utf") and (text := _decode_as(body, declared)):
            return text
    return body.decode(errors="replace")


def _decode_as(body: bytes, charset: str) -> str | None:
    with suppress(LookupError):
        if (name := codecs.lookup(charset).name) not in _NOT_FOR_PAGES:
            return body.decode(_SUPERSETS.get(name, name), "replace")
    return None


def _readable(page: _Page, url: URL) -> str:
    text = page_text(page.text, str(url), _LONGEST_TEXT) if page.is_html else page.text
    if page.whole and len(text) <= _LONGEST_TEXT:
        return text
    return f"{text[:_LONGEST_TEXT]}\n(The rest of the page is left out.)"


def _may_hold_private(context: Context) -> bool:
    agent, event = context.agent, context.event
    return bool(
        any(caller.reads_private for caller in context.callers)
        or _has_private_sources(agent)
        or (agent.optional_mcp and context.runtime.results)
        # A delegated step may quote what another agent found in an earlier one.
        or (context.callers and any(map(_has_private_sources, context.agents)))
        or context.background
        or context.files
        or event.quotes
        or context.request.quotes
        or any(message.quotes for message in context.history)
        or (context.history and not event.public)
    )


def _has_private_sources(agent: Agent) -> bool:
    return bool(agent.knowledge or agent.mcp) or not all(isinstance(t, Fetch) for t in agent.tools)


def _written_by_people(context: Context) -> Iterator[str]:
    if not context.request.sender.is_bot:
        yield context.request.text
    for message in context.history:
        if message.role == "user" and not (message.sender and message.sender.is_bot):
            yield message.text


def _found_by_tools(url: str, runtime: Runtime) -> bool:
    # A tool may hand the model's own words back, encoded or with a scheme put in front.
    core = unquote(url).partition("://")[2].rstrip("/").casefold()
    return any(_appears(url, result) for result in runtime.results) and not any(
        core in unquote(written).casefold() for written in runtime.arguments
    )


def _appears(url: str, text: str) -> bool:
    """Whole: neither the start of a longer address nor a parameter of another."""
    return url in text and bool(re.search(f"(?<![/=]){re.escape(url)}{_URL_END}", text))
