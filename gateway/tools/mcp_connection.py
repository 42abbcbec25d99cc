"""One connection to an MCP server, from its start to its end."""

import asyncio
import math
from pathlib import Path

import anyio
import httpx2
import mcp_types
import msgspec
from mcp import Client
from mcp.shared.exceptions import (
    ConnectionClosedError,
    MCPError,
    RequestTimeoutError,
    SessionNotFoundError,
)

from turnpost.config.settings import McpSettings
from turnpost.contracts.agent import OutcomeUnknown, ToolError
from turnpost.contracts.model import ToolSpec
from turnpost.logs import log
from turnpost.messages import Json
from turnpost.tools.mcp import NotSent
from turnpost.tools.mcp_transports import REFUSALS, HttpRefusal, over_http, over_stdio

_SECONDS_TO_CONNECT = 30
_SECONDS_BETWEEN_LISTINGS = 60
_MOST_PAGES = 100
_NEVER_CONNECTED = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError)


class Connection:
    def __init__(self, name: str, settings: McpSettings, folder: Path) -> None:
        self.usable = False
        self.listed: list[ToolSpec] = []
        self._name = name
        self._settings = settings
        self._folder = folder
        self._client: Client
        self._opened: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        self._scope = anyio.CancelScope(deadline=anyio.current_time() + _SECONDS_TO_CONNECT)
        self._wake = asyncio.Event()
        self._calls = 0
        # The SDK's context must be entered and left by one task.
        self._owner = asyncio.create_task(self._own())

    @property
    def ended(self) -> bool:
        return self._owner.done()

    async def open(self) -> str:
        """Returns why it failed, or nothing."""
        return await self._opened

    async def close(self) -> None:
        self.usable = False
        self._scope.cancel()
        await self._owner

    async def call(self, tool: str, arguments: Json) -> str:
        server = f"the MCP server {self._name}"
        if not self.usable:
            raise NotSent(f"{server} hung up")
        self._calls += 1
        try:
            result = await self._client.call_tool(tool, arguments)
        except RequestTimeoutError:
            self._wake.set()
            seconds = self._settings.timeout_seconds
            raise OutcomeUnknown(f"{server} did not answer {tool} within {seconds:g} s") from None
        except (ConnectionClosedError, SessionNotFoundError) as error:
            cause = error.__cause__
            if isinstance(cause, HttpRefusal) and cause.status in REFUSALS:
                raise ToolError(f"{server} refused the call: {self._explain(cause)}") from None
            if isinstance(error, SessionNotFoundError) or _never_posted(cause):
                self._retire()
                raise NotSent(f"{server} cannot be reached") from None
            raise OutcomeUnknown(f"{server} broke off before it answered {tool}") from None
        except (MCPError, ValueError, RuntimeError) as error:
            # The SDK reports an answer that it cannot parse as if the server had refused the call.
            if isinstance(error, MCPError) and error.code != mcp_types.PARSE_ERROR:
                raise ToolError(error.message) from None
            raise OutcomeUnknown(f"{server} gave an unreadable answer to {tool}") from None
        finally:
            self._calls -= 1
            if not self.usable:
                self._wake.set()
        if result.is_error:
            raise ToolError(_text(result) or "the tool failed")
        return _text(result)

    def _retire(self) -> None:
        self.usable = False
        self._wake.set()

    async def _own(self) -> None:
        settings = self._settings
        cause: BaseException = TimeoutError()
        try:
            transport = (
                over_http(settings)
                if settings.url
                else over_stdio(settings, self._folder, on_exit=self._retire)
            )
            self._client = Client(
                transport,
                read_timeout_seconds=settings.timeout_seconds,
                # A call that had its effect has not failed just because its result is misshapen.
                validate_tool_results=False,
                cache=None,
            )
            with self._scope:
                async with self._client:
                    await self._list()
                    self._scope.deadline = math.inf
                    self.usable = True
                    self._opened.set_result("")
                    await self._watch()
        except Exception as error:
            cause = error
        finally:
            self.usable = False
            if not self._opened.done():
                self._opened.set_result(failure := self._explain(cause))
                log.warning("cannot connect to an MCP server", server=self._name, cause=failure)

    async def _watch(self) -> None:
        """Lists the tools now and then, and after a time-out, which shows whether it is alive."""
        while self.usable or self._calls:
            with anyio.move_on_after(_SECONDS_BETWEEN_LISTINGS):
                await self._wake.wait()
            self._wake.clear()
            if self.usable:
                try:
                    await self._list()
                except MCPError, ValueError:
                    self.usable = False

    async def _list(self) -> None:
        tools: dict[str, ToolSpec] = {}
        cursor = None
        for _ in range(_MOST_PAGES):
            page = await self._client.list_tools(cursor=cursor)
            tools |= {
                t.name: ToolSpec(t.name, t.description or "", t.input_schema) for t in page.tools
            }
            if not (cursor := page.next_cursor):
                break
        self.listed = list(tools.values())

    def _explain(self, error: BaseException) -> str:
        """Without the library's words, which may quote a header or the address."""
        section = f"mcp.{self._name}"
        match error:
            case BaseExceptionGroup():
                return self._explain(error.exceptions[0])
            case ConnectionClosedError(__cause__=BaseException() as cause):
                return self._explain(cause)
            case HttpRefusal(status=401 | 403):
                return f"it answered {error.status}; check {section}.headers"
            case HttpRefusal():
                return f"it answered {error.status}; try again later"
            case TimeoutError() | RequestTimeoutError():
                return "it did not answer in time"
            case _ if self._settings.url:
                return f"{type(error).__name__}; check {section}.url, the proxy and SSL_CERT_FILE"
            case OSError():
                return f"cannot run {self._settings.command[0]}: {error.strerror}"
            case _:
                return f"it exited or does not speak MCP; run {section}.command to see why"


def _never_posted(cause: BaseException | None) -> bool:
    """A GET that cannot connect was to resume the answer to a call that the server took."""
    return isinstance(cause, _NEVER_CONNECTED) and cause.request.method == "POST"


def _text(result: mcp_types.CallToolResult) -> str:
    if not result.content and result.structured_content is not None:
        return msgspec.json.encode(result.structured_content).decode()
    return "\n".join(map(_block_text, result.content))


def _block_text(block: mcp_types.ContentBlock) -> str:
    match block:
        case (
            mcp_types.TextContent(text=text)
            | mcp_types.EmbeddedResource(resource=mcp_types.TextResourceContents(text=text))
        ):
            return text
        case mcp_types.ResourceLink():
            return f"{block.name}: {block.uri}"
        case _:
            return f"({block.type} left out: only text is passed on)"
