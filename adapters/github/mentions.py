"""Finds the bot's name where GitHub would show it as a mention."""

import re
from html.parser import HTMLParser

import pyromark

_QUOTING_TAGS = frozenset({"a", "blockquote", "code", "pre"})
# GitHub shows these tags as text, whereas an HTML parser would read no markup until their end.
_FILTERED_TAG = re.compile(
    r"<(?=(?:title|textarea|style|xmp|iframe|noembed|noframes|script|plaintext)\b)", re.IGNORECASE
)
_MOST_TAGS = 20_000
_ADDRESS = re.compile(r"(?:https?://|www\.)\S+")


class Identity:
    """The bot's account. An App writes as `name[bot]`, and people mention it as `@name`."""

    def __init__(self, login: str) -> None:
        self.login = login.lower()
        self.handle = login.removesuffix("[bot]")
        name = rf"@{re.escape(self.handle)}(?:\[bot\])?(?![\w/-]|\.+\w)"
        self._mention = re.compile(rf"(?<![\w/`]){name}", re.IGNORECASE | re.ASCII)
        # Four spaces would make it code.
        opening = rf"(?:[ \t]*+\r?\n)*+ {{0,3}}{name}[,:]?"
        self._opening = re.compile(opening, re.IGNORECASE | re.ASCII)
        self._spelling = f"@{self.handle.lower()}"

    def request_in(self, markdown: str) -> str | None:
        """The text without an opening mention, or None if it does not mention the bot."""
        if opening := self._opening.match(markdown):
            return markdown[opening.end() :].strip()
        if self._spelling in markdown.lower() and self._mention.search(_prose(markdown)):
            return markdown.strip()
        return None

    def is_mentioned(self, markdown: str) -> bool:
        return self.request_in(markdown) is not None


def _prose(markdown: str) -> str:
    """What the writer says themselves: no code, quotes, links or hidden comments."""
    html, reader = pyromark.html(markdown), _ProseReader()
    if html.count("<") > _MOST_TAGS:
        raise ValueError(f"the text has more than {_MOST_TAGS:,} tags of formatting")
    reader.feed(_FILTERED_TAG.sub("&lt;", html))
    reader.close()
    return _ADDRESS.sub(" ", " ".join(reader.pieces))


class _ProseReader(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._quoting = 0

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._quoting += tag in _QUOTING_TAGS

    def handle_endtag(self, tag: str) -> None:
        if self._quoting and tag in _QUOTING_TAGS:
            self._quoting -= 1

    def handle_data(self, data: str) -> None:
        if not self._quoting:
            self.pieces.append(data)
