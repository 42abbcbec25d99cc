"""Markdown to the parser's events, mended where CommonMark would swallow what a model wrote."""

from collections.abc import Iterable, Iterator
from typing import Any

from pyromark import Markdown, Options

from turnpost.markup.characters import clean
from turnpost.markup.layout import mended
from turnpost.markup.shields import shielded

type Token = Any
"""One of pyromark's events. Its own type, a union of one-key dicts, does not narrow."""

PARSER = Markdown(
    options=Options.ENABLE_TABLES
    | Options.ENABLE_STRIKETHROUGH
    | Options.ENABLE_TASKLISTS
    | Options.ENABLE_GFM
)


def tokens(markdown: str) -> Iterable[Token]:
    """The events of text that is already `clean`."""
    safe = shielded(markdown)
    source = mended(safe)
    found = _with_spare_cells(source) if "|" in source else PARSER.events(source)
    # A character reference, such as `&#27;`, can spell a control character.
    return map(_cleaned, found) if safe != markdown or "&#" in source else found


def _with_spare_cells(source: str) -> Iterator[Token]:
    """A row's cells past the header's last would be dropped. They join its last cell."""
    encoded, cell_end = source.encode(), None
    token: Token
    for token, place in PARSER.events_with_range(source, merge_text=True):
        if cell_end is not None:
            if token == {"End": "TableRow"}:
                spare = encoded[cell_end : place["end"]].decode().rstrip("| \t\n")
                if spare:
                    yield {"Text": f" {spare}"}
            yield {"End": "TableCell"}
        cell_end = place["end"] if token == {"End": "TableCell"} else None
        if cell_end is None:
            yield token


def _cleaned(token: Token) -> Token:
    if isinstance(token, str):
        return clean(token)
    if isinstance(token, dict):
        return {key: _cleaned(value) for key, value in token.items()}
    return token
