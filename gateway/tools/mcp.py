"""One connection to each MCP server, shared by all agents and turns."""

import asyncio
import hashlib
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING

from turnpost.config.settings import McpSettings
from turnpost.contracts.agent import Context, Tool, ToolError
from turnpost.contracts.model import ToolSpec
from turnpost.logs import Explained
from turnpost.messages import Json
from turnpost.tools.functions import VALID_NAME

if TYPE_CHECKING:
    from turnpost.tools.mcp_connection import Connection

_FIRST_BACK_OFF = 0.5
_LONGEST_BACK_OFF = 30
_WAIT_FOR_RECOVERY = 2
"""Seconds that turns wait for a server that was down. The attempt goes on without them."""

_PLAIN_SERVER = re.compile(r"[A-Za-z][A-Za-z0-9-]*(_[A-Za-z0-9-]+)*")


class ServerDown(Explained):
    pass


class NotSent(Exception):
    """The connection was gone before the server took the call, so a new one may carry it."""


class McpPool:
    def __init__(self, servers: Mapping[str, McpSettings], folder: Path) -> None:
        self._servers = {name: _Server(name, each, folder) for name, each in servers.items()}

    async def tools(self, server: str) -> Sequence[Tool]:
        """Connects on first use. Raises `ServerDown`, and at once while it stays down."""
        if server not in self._servers:
            raise ServerDown(f"no MCP server is named {server}: add [mcp.{server}] to the config")
        return await self._servers[server].tools()

    async def close(self) -> None:
        await asyncio.gather(*(server.close() for server in self._servers.values()))


class _Server:
    def __init__(self, name: str, settings: McpSettings, folder: Path) -> None:
        self.name = name
        self.settings = settings
        self._folder = folder
        self._slots = asyncio.Semaphore(settings.concurrency)
        self._current: Connection | None = None
        self._connections: list[Connection] = []
        self._attempt: asyncio.Task[None] | None = None
        self._failure = ""
        self._back_off = _FIRST_BACK_OFF
        self._retry_at = 0.0
        self._wait_until = 0.0
        self._closed = False
        self._listed: Sequence[ToolSpec] = ()
        self._tools: Sequence[Tool] = ()

    async def tools(self) -> Sequence[Tool]:
        listed = (await self._connection()).listed
        if listed != self._listed:
            self._listed, self._tools = listed, tuple(_McpTool(self, spec) for spec in listed)
        return self._tools

    async def call(self, tool: str, arguments: Json) -> str:
        async with self._slots:
            try:
                with suppress(NotSent):
                    return await (await self._connection()).call(tool, arguments)
                return await (await self._connection()).call(tool, arguments)
            except (ServerDown, NotSent) as error:
                raise ToolError(str(error)) from None

    async def close(self) -> None:
        self._closed = True
        self._failure = "turnpost is stopping"
        await asyncio.gather(*(connection.close() for connection in self._connections))
        if self._attempt:
            await self._attempt

    async def _connection(self) -> Connection:
        if not (self._current and self._current.usable):
            self._current = None
            if not (self._attempt or self._closed) and monotonic() >= self._retry_at:
                self._wait_until = monotonic() + _WAIT_FOR_RECOVERY
                self._attempt = asyncio.create_task(self._connect())
            if self._attempt:
                patience = max(0, self._wait_until - monotonic()) if self._failure else None
                await asyncio.wait([self._attempt], timeout=patience)
        if self._current is None:
            raise ServerDown(f"the MCP server {self.name} is down: {self._failure or 'it hung up'}")
        return self._current

    async def _connect(self) -> None:
        try:
            # The SDK takes a second to import, which other turns should not wait for.
            connection_type = await asyncio.to_thread(_import_connection)
            if self._closed:
                return
            connection = connection_type(self.name, self.settings, self._folder)
            self._connections = [connection, *(old for old in self._connections if not old.ended)]
            self._failure = await connection.open()
            if self._failure:
                self._retry_at = monotonic() + self._back_off
                self._back_off = min(2 * self._back_off, _LONGEST_BACK_OFF)
            else:
                self._current, self._back_off = connection, _FIRST_BACK_OFF
        finally:
            self._attempt = None


def _import_connection() -> type[Connection]:
    from turnpost.tools.mcp_connection import Connection

    return Connection


class _McpTool(Tool):
    def __init__(self, server: _Server, listed: ToolSpec) -> None:
        self._server = server
        self._name = listed.name
        name = tool_name(server.name, listed.name)
        self.spec = ToolSpec(name, listed.description, listed.input_schema)
        # The server's own hints, such as "read-only", are only claims.
        self.requires_approval = listed.name not in server.settings.auto_approve

    def check(self, arguments: Json) -> None:
        if self._check:
            self._check(arguments)

    async def call(self, arguments: Json, context: Context) -> str:
        return await self._server.call(self._name, arguments)

    @cached_property
    def _check(self) -> Callable[[Json], None] | None:
        from turnpost.tools.schemas import checker

        try:
            return checker(self.spec.input_schema)
        except ValueError:
            # The server still judges the arguments itself.
            return None


def tool_name(server: str, tool: str) -> str:
    """`server__tool`. Where that is invalid or ambiguous, a name with a hash and no `__`."""
    name = f"{server}__{tool}"
    if _PLAIN_SERVER.fullmatch(server) and VALID_NAME.fullmatch(name):
        return name
    digest = hashlib.sha256(ascii((server, tool)).encode()).hexdigest()[:12]
    words = "_".join(["mcp", *re.findall(r"[A-Za-z0-9]+", name)])
    return f"{words[:51]}-{digest}"
