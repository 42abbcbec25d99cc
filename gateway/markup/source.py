"""Markdown to the parser's events, mended where CommonMark would swallow what a model wrote."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from pyromark import Markdown, Options

from turnpost.markup.characters import HIDDEN_PIPE, SHIELD, clean

type Token = Any
"""One of pyromark's events. Its own type, a union of one-key dicts, does not narrow."""

PARSER = Markdown(
    options=Options.ENABLE_TABLES
    | Options.ENABLE_STRIKETHROUGH
    | Options.ENABLE_TASKLISTS
    | Options.ENABLE_GFM
)

_TAG = re.compile(r"<(?<!\]\(<)(?=[A-Za-z/!?])(?![A-Za-z][\w+.-]*+[:@][^\s<>]*+>)")
_CJK = "[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]"
_CJK_BOLD = re.compile(rf"\*\*(?:(?<=[^\w\s*]\*\*)(?={_CJK})|(?<={_CJK}\*\*)(?=[^\w\s*]))")
_DUNDER = re.compile(r"__(?:(?<=[/.]__)(?=[^\W_])|(?<=[^\W_]__)(?=\.\w|[/(]))")
_ROW = re.compile(r"^ *+\|.*", re.MULTILINE)
_CODE = re.compile(r"`(?<![`\\]`)(?![`\s])[^`]++`(?<!\s`)")
_PIPE = re.compile(r"(?<!\\)\|")
_LABEL = re.compile(r"\[([^\[\]]*+)\](:(?=\s*+<?https?://)|(?!:))")
_DEFINITION = re.compile(r"\[([^\[\]]*+)\]:")


def tokens(markdown: str) -> Iterable[Token]:
    """The events of text that is already `clean`."""
    source = _shielded(markdown)
    found = _with_spare_cells(source) if "|" in source else PARSER.events(source)
    # A character reference, such as `&#27;`, can spell a control character.
    return map(_cleaned, found) if source != markdown or "&#" in source else found


def _shielded(source: str) -> str:
    # An HTML block would switch Markdown off until its end.
    source = _TAG.sub(f"<{SHIELD}", source)
    if not source.isascii():  # `**注意。**这` is bold to everybody but CommonMark
        source = _CJK_BOLD.sub(f"{SHIELD}**{SHIELD}", source)
    if "__" in source:  # and `__init__.py` is not
        source = _DUNDER.sub(f"{SHIELD}__{SHIELD}", source)
    if "|" in source:  # `int | None` in a cell is one piece of code, not two cells
        source = _ROW.sub(lambda row: _CODE.sub(_without_pipes, row[0]), source)
    return _without_idle_definitions(source) if "]:" in source else source


def _without_pipes(code: re.Match[str]) -> str:
    return _PIPE.sub(HIDDEN_PIPE, code[0])


def _without_idle_definitions(source: str) -> str:
    """`[ERROR]: timeout` defines a link and shows nothing. Keeps only those that are used."""
    labels = Counter((label.casefold(), colon) for label, colon in _LABEL.findall(source))

    def shield(found: re.Match[str]) -> str:
        label = found[1].casefold()
        used = labels[label, ""] and labels[label, ":"] == 1
        return found[0] if used else f"[{found[1]}]{SHIELD}:"

    return _DEFINITION.sub(shield, source)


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
