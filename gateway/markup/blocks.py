"""A parsed reply: a flat list of blocks, so that no depth of nesting needs recursion."""

from typing import Literal

from msgspec import Struct

# The bits of a span's style.
BOLD, ITALIC, STRIKE, CODE = 1, 2, 4, 8

# The steps of a block's path. Any other step is the number of an item in an ordered list.
QUOTE, BULLET = -2, -1

type Kind = Literal["text", "heading", "code", "rule", "table"]
type Path = tuple[int, ...]


class Span(Struct, gc=False):
    """A stretch of text in one style."""

    text: str
    style: int = 0
    url: str = ""
    """Absolute, and http or https."""


type Row = list[list[Span]]


class Table(Struct):
    alignments: list[str]
    """For each column: `left`, `center`, `right` or `none`."""
    rows: list[Row]
    """The header first. All have the same length."""


class Block(Struct):
    kind: Kind
    spans: list[Span]
    path: Path = ()
    """The quotes and list items around it, outermost first."""
    shared: int = 0
    """How many steps of the path began before it. It is the first block of the others."""
    tight: bool = False
    """No blank line comes before it."""
    level: int = 0
    language: str = ""
    table: Table | None = None


def text_of(spans: list[Span]) -> str:
    return "".join([span.text for span in spans])


def bold(spans: list[Span]) -> list[Span]:
    return [Span(span.text, span.style | BOLD, span.url) for span in spans]


def literal(text: str) -> list[Block]:
    return [Block("text", [Span(text)])]
