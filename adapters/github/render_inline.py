"""Spans as Markdown that notifies nobody, leaves no backlink and holds no HTML but ours."""

import re
from itertools import groupby
from urllib.parse import unquote

from turnpost.markup.blocks import BOLD, CODE, ITALIC, STRIKE, Span, text_of
from turnpost.markup.characters import JOINER, without_mentions
from turnpost.markup.html import TAGS

_MARKS = {ITALIC: "*", BOLD: "**", STRIKE: "~~"}

# Both start with one set of characters, which `re` scans for quickly, then look back.
_SPECIAL = re.compile(
    r"""[\\`*\[\]<~|_&:.] (?:
        (?<=[\\`*\[\]<~|])
        | (?<=_) (?: (?<![^\W_]_) | (?![^\W_]) )  # harmless inside a word
        | (?<=&) (?=\#?\w++;)
        | (?<=:) (?=//) | (?<=www\.)  # GitHub's own links would swallow the markup after them
    )""",
    re.VERBOSE,
)
_REFERENCE = re.compile(
    r"[#/-](?=\d)(?i:(?<=\#)|(?<=gh-)|(?<=/issues/)|(?<=/pull/)|(?<=/discussions/))"
)
_ISSUE_PATH = re.compile(r"/(?:issues|pull|discussions)/+\d", re.IGNORECASE)
_HOST = re.compile(r"\w+://(?:www\.)?([^/:?#]*?)\.?(?::\d+)?(?=[/?#]|\Z)", re.IGNORECASE)
_URL_SPECIAL = re.compile(r"[()]|&(?=#?\w++;)")


def inline(spans: list[Span], *, in_table: bool = False) -> str:
    if len(spans) == 1 and not (spans[0].style or spans[0].url):
        return _prose(spans[0].text)
    runs = [
        (style, _links(list(run), in_table))
        for style, run in groupby(spans, lambda span: span.style & ~CODE)
    ]
    pieces = [""]
    for after, (style, text) in enumerate(runs, 1):
        if style and text.strip():
            next_style, next_text = runs[after] if after < len(runs) else (0, "")
            # A styled neighbour starts with a mark of its own, unless a space comes first.
            following = "*" if next_style and not next_text[0].isspace() else next_text[:1]
            text = _emphasised(text, style, pieces[-1][-1:], following)
        pieces.append(text)
    return "".join(pieces)


def _emphasised(text: str, style: int, before: str, after: str) -> str:
    """With marks where any parser takes them for marks, and elsewhere with tags."""
    core = text.strip()
    lead, _, trail = text.partition(core)
    apart = (lead or before)[-1:] in " \n(" and (trail or after)[:1] in " \n.,:;!?)"
    for bit, mark in _MARKS.items():
        if style & bit:
            core = f"{mark}{core}{mark}" if apart else f"<{TAGS[bit]}>{core}</{TAGS[bit]}>"
    return f"{lead}{core}{trail}"


def _links(spans: list[Span], in_table: bool) -> str:
    pieces: list[str] = []
    for url, run in groupby(spans, lambda span: span.url):
        label = list(run)
        text = _link(label, url, in_table) if url else _words(label, in_table)
        if pieces and pieces[-1][-1] + text[0] in ("![", "``"):  # an image, or one run of ticks
            pieces.append(JOINER)
        pieces.append(text)
    return "".join(pieces)


def _link(label: list[Span], url: str, in_table: bool) -> str:
    bare = label[0].text == url and len(label) == 1
    if _ISSUE_PATH.search(unquote(url)) and (found := _HOST.match(url)):
        host = found[1].lower()
        if host == "github.com":  # GitHub's own way to link without a backlink
            url = f"https://redirect.github.com{url[found.end() :]}"
        elif host != "redirect.github.com" and ("github" in host or host.endswith(".ghe.com")):
            address = Span(url, CODE)  # Enterprise has no such way
            return _words([address] if bare else [*label, Span(" ("), address, Span(")")], in_table)
    if bare and label[0].text == url and ";" not in url:
        return f"<{url}>"
    return f"[{_words(label, in_table)}]({_URL_SPECIAL.sub(_backslashed, url)})"


def _words(spans: list[Span], in_table: bool) -> str:
    return "".join(
        [
            _code(text_of(list(run)), in_table) if is_code else _prose(text_of(list(run)))
            for is_code, run in groupby(spans, lambda span: span.style & CODE)
        ]
    )


def _prose(text: str) -> str:
    text = _REFERENCE.sub(lambda found: found[0] + JOINER, without_mentions(text))
    return _SPECIAL.sub(_backslashed, text)


def _backslashed(found: re.Match[str]) -> str:
    return f"\\{found[0]}"


def _code(text: str, in_table: bool) -> str:
    if "``" in text or "\n" in text or (in_table and "\\|" in text):  # parsers differ on these
        return f"<code>{_prose(text)}</code>"
    if in_table:
        text = text.replace("|", "\\|")
    if "`" in text:
        return f"`` {text} ``"
    return f"` {text} `" if text[0] == text[-1] == " " and text.strip() else f"`{text}`"
