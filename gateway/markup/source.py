"""Markdown to the parser's events, mended where CommonMark would swallow what a model wrote."""

import re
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

_NUMBERED_LINE = re.compile(r"\n([ >]*+)([0-9]{1,9})[.)] ")
_NUMBER = re.compile(rb"\s*+([0-9]{1,9})")


def tokens(markdown: str) -> Iterable[Token]:
    """The events of text that is already `clean`."""
    safe = shielded(markdown)
    source = mended(safe)
    lossy = "|" in source or _has_gaps_in_numbering(source)
    found = _with_what_is_dropped(source) if lossy else PARSER.events(source)
    # A character reference, such as `&#27;`, can spell a control character.
    return map(_cleaned, found) if safe != markdown or "&#" in source else found


def _has_gaps_in_numbering(source: str) -> bool:
    last: dict[str, int] = {}
    for margin, digits in _NUMBERED_LINE.findall(f"\n{source}"):
        if (number := int(digits)) not in (1, last.get(margin, number - 1) + 1):
            return True
        last[margin] = number
    return False


def _with_what_is_dropped(source: str) -> Iterator[Token]:
    """Adds each item's own number, and to a row's last cell those that the header lacks."""
    encoded, cell_end = source.encode(), None
    numbers: list[int] = []
    token: Token
    for token, place in PARSER.events_with_range(source, merge_text=True):
        if cell_end is not None:
            if token == {"End": "TableRow"}:
                spare = encoded[cell_end : place["end"]].decode().rstrip("| \t\n")
                if spare:
                    yield {"Text": f" {spare}"}
            yield {"End": "TableCell"}
        if token == {"Start": "Item"} and (number := _NUMBER.match(encoded, place["start"])):
            numbers.append(int(number[1]))
            # People write 1 for every item and mean it to be counted up, but not in a countdown.
            if numbers[-1] != 1 or numbers[-3:] == [3, 2, 1]:
                yield {"Number": numbers[-1]}
        cell_end = place["end"] if token == {"End": "TableCell"} else None
        if cell_end is None:
            yield token


def _cleaned(token: Token) -> Token:
    if isinstance(token, str):
        return clean(token)
    if isinstance(token, dict):
        return {key: _cleaned(value) for key, value in token.items()}
    return token
