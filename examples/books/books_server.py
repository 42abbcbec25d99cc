"""An MCP server over stdio, with one tool that reads and one that acts."""

from dataclasses import dataclass

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

server = MCPServer("books")


@dataclass
class Invoice:
    euros: int
    refunded: bool = False


invoices = {"INV-7": Invoice(120), "INV-8": Invoice(45)}


@server.tool()
def find_invoice(number: str) -> Invoice:
    """Look up an invoice by its number, such as INV-7."""
    if number not in invoices:
        raise ToolError(f"there is no invoice {number}")
    return invoices[number]


@server.tool()
def refund(number: str) -> str:
    """Refund an invoice in full."""
    invoice = find_invoice(number)
    if invoice.refunded:
        raise ToolError(f"{number} has been refunded already")
    invoice.refunded = True
    return f"refunded {invoice.euros} euros"


if __name__ == "__main__":
    server.run()
