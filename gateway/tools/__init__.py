"""What agents can do: Python functions, MCP servers (`.mcp`) and web pages (`.fetch`)."""

from turnpost.tools.functions import FunctionTool, tool

__all__ = ["FunctionTool", "tool"]
