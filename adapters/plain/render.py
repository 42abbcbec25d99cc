"""A reply as text without markup, for the terminal and the HTTP API."""

from turnpost.markup.parse import parse
from turnpost.markup.text import as_text
from turnpost.messages import Json


def render(markdown: str) -> list[Json]:
    blocks = parse(markdown)
    return [{"text": as_text(blocks)}] if blocks else []
