"""Reduces HTML to the text that a reader sees, with the targets of its links."""

import re
from contextlib import suppress
from html.parser import HTMLParser
from typing import override
from urllib.parse import urljoin

_UNSEEN = frozenset(("script", "style", "template", "svg", "noscript", "iframe"))
_BLOCKS = """address article aside blockquote br dd div dt figcaption footer header hr main nav ol
    option p pre section summary table title tr ul"""
_CELL, _ITEM = " | ", "\n- "
_OPENINGS = {
    **dict.fromkeys(_BLOCKS.split(), "\n"),
    **{f"h{level}": f"\n{'#' * level} " for level in range(1, 7)},
    "li": _ITEM,
    "td": _CELL,
    "th": _CELL,
    "sup": "^",
    "del": "~~",
    "s": "~~",
}
_LONGEST_BASE = 4096
_SPACES = re.compile(r"\s+")


def page_text(html: str, url: str, longest: int) -> str:
    """Stops once it has more than `longest` characters."""
    reader = _Reader(url, longest)
    with suppress(_Enough):
        reader.feed(html)
        reader.close()
    lines = (line.rstrip() for line in "".join(reader.pieces).split("\n"))
    return "\n".join(filter(None, lines))


class _Enough(Exception):
    pass


class _Reader(HTMLParser):
    def __init__(self, url: str, longest: int) -> None:
        super().__init__()
        self.pieces = ["\n"]
        self._url = url
        self._has_base = False
        self._room = longest
        self._unseen = 0
        self._preformatted = False
        self._link = ""
        self._row_start = 1

    @override
    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in _UNSEEN:
            self._unseen += 1
        elif tag == "a":
            self._link = (dict(attrs).get("href") or "").strip()
        elif tag == "base" and not self._has_base and (base := dict(attrs).get("href")):
            self._has_base = True
            with suppress(ValueError):
                self._url = urljoin(self._url, base.strip()[:_LONGEST_BASE])
        elif tag in _OPENINGS and not self._unseen:
            self._preformatted |= tag == "pre"
            self._open(tag)

    @override
    def handle_endtag(self, tag: str) -> None:
        if tag in _UNSEEN:
            self._unseen = max(0, self._unseen - 1)
        elif tag == "a":
            link, self._link = self._link, ""
            with suppress(ValueError):
                if link and link[0] != "#" and (url := urljoin(self._url, link)).startswith("http"):
                    self._write(f" <{url}>")
        elif tag in ("del", "s"):
            self._write("~~")
        elif _OPENINGS.get(tag, "").startswith("\n"):
            self._preformatted &= tag != "pre"
            self._write("\n")

    @override
    def handle_data(self, data: str) -> None:
        if not self._preformatted:
            data = _SPACES.sub(" ", data)
            if self.pieces[-1][-1].isspace():
                data = data.lstrip()
        self._write(data)

    def _open(self, tag: str) -> None:
        """A paragraph inside a cell or an item must not part it from its row or its dash."""
        opening = _OPENINGS[tag]
        if opening == _CELL:
            while len(self.pieces) > self._row_start and self.pieces[-1].isspace():
                self.pieces.pop()
        elif tag not in ("tr", "li", "pre") and self.pieces[-1] in (_CELL, _ITEM):
            opening = opening.removeprefix("\n")
        self._write(opening)
        if tag == "tr":
            self._row_start = len(self.pieces)

    def _write(self, text: str) -> None:
        if text and not self._unseen:
            self.pieces.append(text)
            self._room -= len(text.strip())
            if self._room < 0:
                raise _Enough
