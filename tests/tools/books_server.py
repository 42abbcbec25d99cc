"""A real MCP server. Run as a script, it speaks over stdio."""

import asyncio
import os
from pathlib import Path

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError


def build():
    server = MCPServer("books", log_level="CRITICAL")
    running = peak = 0
    full = asyncio.Event()

    @server.tool()
    async def add(a: int, b: int) -> int:
        """Add two numbers."""
        return a + b

    @server.tool()
    async def crowd(size: int) -> str:
        """Answers once `size` calls have run at one time."""
        nonlocal running, peak
        running += 1
        peak = max(peak, running)
        if running == size:
            full.set()
        await full.wait()
        running -= 1
        return f"process {os.getpid()}, peak {peak}"

    @server.tool(name="shelf.describe")
    async def describe() -> dict[str, object]:
        return {"pid": os.getpid(), "folder": str(Path.cwd()), "env": dict(os.environ)}

    @server.tool()
    async def refuse() -> str:
        raise ToolError("no such book")

    @server.tool()
    async def hang() -> str:
        await asyncio.Event().wait()

    @server.tool()
    async def crash() -> str:
        os._exit(1)

    return server


if __name__ == "__main__":
    build().run()
