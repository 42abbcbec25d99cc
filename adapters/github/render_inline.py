"""Spans as Markdown that notifies nobody, leaves no backlink and holds no HTML but ours."""

import re
from itertools import groupby
from operator import attrgetter
from urllib.parse import unquote

from turnpost.markup.blocks import BOLD, CODE, ITALIC, STRIKE, Span, text_of
from turnpost.markup.characters import JOINER, without_mentions
from turnpost.markup.html import TAGS

_MARKS = {ITALIC: "*", BOLD: "**", STRIKE: "~~"}
_END = Span("", -1)

# One set of characters comes first, as `re` scans for that quickly. The cases then look back.
_SPECIAL = re.compile(
    r"""[\\`*\[\]<~|_&:.\#/-] (?:
        (?<=[`*\[\]<~|])
        | (?<=\\) (?![A-Za-z])  # harmless before a letter, where formulas need it
        | (?<=_) (?: (?<![^\W_]_) | (?![^\W_]) )  # harmless inside a word
        | (?<=&) (?=\#?\w++;)
        | (?<=:) (?=//) | (?<=www\.)  # GitHub's own links would swallow the markup after them
        | (?=\d) (?P<reference> (?i:
            (?<=\#) | (?<=gh-) | (?<=/issues/) | (?<=/pull/) | (?<=/discussions/)
        ))
    )""",
    re.VERBOSE,
)
_ISSUE_PATH = re.compile(r"/(?:issues|pull|discussions)/+\d", re.IGNORECASE)
_HOST = re.compile(r"\w+://(?:www\.)?([^/:?#]*?)\.?(?::\d+)?(?=[/?#]|\Z)", re.IGNORECASE)
_URL_SPECIAL = re.compile(r"[()]|&(?=#?\w++;)")


def inline(spans: list[Span], *, in_table: bool = False) -> str:
    if len(spans) == 1 and not (spans[0].style or spans[0].url):
        return _prose(spans[0].text)
    runs = _runs(spans, in_table)
    pieces = [""]
    for after, (style, text) in enumerate(runs, 1):
        if style and not text.isspace():
            next_style, next_text = runs[after] if after < len(runs) else (0, "")
            # A styled neighbour starts with a mark of its own, unless a space comes first.
            following = "*" if next_style and not next_text[0].isspace() else next_text[:1]
            text = _emphasised(text, style, pieces[-1][-1:], following)
        pieces.append(text)
    return "".join(pieces)


def _runs(spans: list[Span], in_table: bool) -> list[tuple[int, str]]:
    """Each stretch of one emphasis, written but for that emphasis."""
    runs = []
    pieces: list[str] = []
    first = 0
    for after, span in enumerate(spans, 1):
        following = spans[after] if after < len(spans) else _END
        emphasis = span.style & ~CODE
        last_of_run = emphasis != following.style & ~CODE
        # Code and prose are written apart, except within a link.
        alike = span.url or span.style == following.style
        if alike and not last_of_run and span.url == following.url:
            continue
        if span.url:
            text = _link(spans[first:after], span.url, in_table)
        else:  # neighbours are joined, since a name or a reference may lie across them
            text = span.text if first == after - 1 else text_of(spans[first:after])
            text = _code(text, in_table) if span.style & CODE else _prose(text)
        first = after
        if pieces and pieces[-1][-1] + text[0] in ("![", "``"):  # an image, or one run of ticks
            pieces.append(JOINER)
        pieces.append(text)
        if last_of_run:
            runs.append((emphasis, "".join(pieces)))
            pieces = []
    return runs


def _emphasised(text: str, style: int, before: str, after: str) -> str:
    """With marks where any parser takes them for marks, and elsewhere with tags."""
    core = text.strip()
    lead, _, trail = text.partition(core)
    apart = (lead or before)[-1:] in " \n(" and (trail or after)[:1] in " \n.,:;!?)"
    for bit, mark in _MARKS.items():
        if style & bit:
            core = f"{mark}{core}{mark}" if apart else f"<{TAGS[bit]}>{core}</{TAGS[bit]}>"
    return f"{lead}{core}{trail}"


def _link(label: list[Span], url: str, in_table: bool) -> str:
    bare = label[0].text == url and len(label) == 1
    if _ISSUE_PATH.search(unquote(url)) and (found := _HOST.match(url)):
        host = found[1].lower()
        if host == "github.com":  # GitHub's own way to link without a backlink
            url = f"https://redirect.github.com{url[found.end() :]}"
        elif host != "redirect.github.com" and ("github" in host or host.endswith(".ghe.com")):
            address = _code(url, in_table)  # Enterprise has no such way
            return address if bare else f"{_label(label, in_table)} ({address})"
    if bare and label[0].text == url and "@" not in url and ";" not in url:  # nothing to escape
        return f"<{url}>"
    return f"[{_label(label, in_table)}]({_URL_SPECIAL.sub(_defused, url)})"


def _label(spans: list[Span], in_table: bool) -> str:
    pieces = []
    for style, run in groupby(spans, attrgetter("style")):
        text = text_of(list(run))
        pieces.append(_code(text, in_table) if style & CODE else _prose(text))
    return "".join(pieces)


def _prose(text: str) -> str:
    return _SPECIAL.sub(_defused, without_mentions(text))


def _defused(found: re.Match[str]) -> str:
    return found[0] + JOINER if found.lastgroup == "reference" else f"\\{found[0]}"


def _code(text: str, in_table: bool) -> str:
    if "`" * 64 in text or "\n" in text or (in_table and "\\|" in text):  # parsers differ on these
        return f"<code>{_prose(text)}</code>"
    if in_table:
        text = text.replace("|", "\\|")
    if "`" in text:
        ticks = max(re.findall("`+", text)) + "`"
        return f"{ticks} {text} {ticks}"
    return f"` {text} `" if text[0] == text[-1] == " " and text.strip() else f"`{text}`"
