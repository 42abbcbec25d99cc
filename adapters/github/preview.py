"""A part roughly as GitHub shows it."""

from collections.abc import Iterator

from turnpost.markup.html import to_html
from turnpost.markup.parse import read
from turnpost.markup.source import PARSER, Token
from turnpost.messages import Json

_STYLES = {"strong": "Strong", "em": "Emphasis", "del": "Strikethrough", "code": "Code"}


def as_html(content: Json) -> str:
    return to_html(read(_tokens(content["body"]), lambda _: True))


def _tokens(body: str) -> Iterator[Token]:
    """The few tags that `render` writes count as formatting."""
    for token in PARSER.events(body):
        match token:
            case {"InlineHtml": "<br>"}:
                yield "HardBreak"
            case {"InlineHtml": str(tag)} if style := _STYLES.get(tag.strip("</>")):
                yield {"End" if tag.startswith("</") else "Start": style}
            case _:
                yield token
