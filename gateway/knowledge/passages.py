"""Cuts a Markdown document into passages, each under its trail of headings."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby

import pyromark

PASSAGE_CHARS = 2000
_HEADING_CHARS = 200

_OPTIONS = pyromark.Options.ENABLE_TABLES
_FRONT_MATTER = re.compile(r"(---|\+\+\+)[ \t]*\n(?!\n)(.*?)^\1[ \t]*$", re.DOTALL | re.MULTILINE)
_TITLE = re.compile(r"^title ?[:=](.+)", re.MULTILINE)
_ANCHOR = re.compile(r" \{#[\w-]+\}$")
_FENCE = re.compile(r"(`{3,80}|~{3,80}).{0,80}\n")
_TABLE_HEAD = re.compile(r".{1,500}\n[ :|-]{1,500}\n")
_PIECE = re.compile(
    "|".join(rf".{{1,{PASSAGE_CHARS}}}{end}" for end in (r"(?:\n|\Z)", r"[\s。]", "")), re.DOTALL
)

type Trail = tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Passage:
    headings: Trail
    text: str


def passages(document: str) -> Iterator[Passage]:
    title = ""
    if front := _FRONT_MATTER.match(document):
        document = document[front.end() :]
        if found := _TITLE.search(front[2]):
            title = found[1].strip(" \t\"'")[:_HEADING_CHARS]
    blocks = _blocks(_with_inline_links(document), title)
    for headings, section in groupby(blocks, lambda block: block.headings):
        for text in _packed(piece for block in section for piece in _pieces(block.text)):
            yield Passage(headings, text)


def _with_inline_links(document: str) -> str:
    """`[text][name]` as `[text](<target>)`, since its definition is seldom in the same passage."""
    if "]:" not in document:
        return document
    source = document.encode()
    pieces: list[bytes] = []
    done = 0
    for event, span in pyromark.events_with_range(document, options=_OPTIONS):
        match event:
            case {"Start": {"Link": {"link_type": kind, "dest_url": str(target)}}}:
                cut = end = span["end"]
                if kind == "Reference":
                    cut = source.rindex(b"[", 0, end)
                elif kind == "Collapsed":
                    end += len("[]")  # which the span leaves out
                elif kind != "Shortcut":
                    continue
                pieces += source[done:cut], f"(<{target}>)".encode()
                done = end
    return b"".join([*pieces, source[done:]]).decode()


def _blocks(document: str, title: str) -> Iterator[Passage]:
    """The outermost blocks: a heading inside a quote, a list or code opens no section."""
    source = document.encode()
    trail = {1: title}
    words: list[str] = []
    depth = 0
    for event, span in pyromark.events_with_range(document, options=_OPTIONS):
        match event:
            case {"Start": _}:
                depth += 1
            case {"End": _}:
                depth -= 1
            case {"Text": str(text)} | {"Code": str(text)}:
                words.append(text)
            case "SoftBreak":
                words.append(" ")
        if depth:
            continue
        match event:
            case {"End": {"Heading": str(tag)}}:
                level = int(tag[1])
                trail = {above: name for above, name in trail.items() if above < level}
                trail[level] = _ANCHOR.sub("", " ".join("".join(words).split()))[:_HEADING_CHARS]
            case {"End": _}:
                # From the start of its line, to keep indentation.
                start = source.rfind(b"\n", 0, span["start"]) + 1
                text = source[start : span["end"]].decode().rstrip()
                yield Passage(tuple(filter(None, trail.values())), text)
        words.clear()


def _pieces(block: str) -> list[str]:
    """A long block is cut between lines; each piece keeps its code fence or its table's head."""
    if len(block) <= PASSAGE_CHARS:
        return [block]
    head = tail = ""
    if fence := _FENCE.match(block):
        head, tail = fence[0], f"\n{fence[1]}"
    elif table := _TABLE_HEAD.match(block):
        head = table[0]
    body = block.removeprefix(head).removesuffix(tail)
    return [head + piece.rstrip() + tail for piece in _PIECE.findall(body)]


def _packed(pieces: Iterable[str]) -> Iterator[str]:
    text = ""
    for piece in pieces:
        if text and len(text) + len(piece) > PASSAGE_CHARS:
            yield text
            text = ""
        text = f"{text}\n\n{piece}" if text else piece
    if text:
        yield text
