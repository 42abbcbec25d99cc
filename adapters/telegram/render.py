"""A reply as Telegram's text and entities. No parse mode is used, so nothing needs escaping."""

import re
from itertools import pairwise

from turnpost.markup.blocks import BOLD, CODE, ITALIC, QUOTE, STRIKE, Block, Span, bold, literal
from turnpost.markup.characters import JOINER, utf16_length, without_mentions
from turnpost.markup.parse import parse
from turnpost.markup.split import split
from turnpost.markup.text import RULE, as_text, margins
from turnpost.messages import Json

LONGEST = 4096
MOST_ENTITIES = 100
# Telegram refuses entities that weigh too much, and does not say how much that is.
_MOST_URL_CHARACTERS = 8000

_EMPHASES = {"bold": BOLD, "italic": ITALIC, "strikethrough": STRIKE}
# One link to a host such as `localhost` would get the whole part refused.
_PUBLIC = re.compile(r"\w+://[\w-]++(?:\.[\w-]++)++(?::(?:[1-9]\d{0,3}|[1-5]\d{4}))?(?:[/?#]|\Z)")
_OWN_SCHEME = re.compile(r"(?:tg|ton):(?=//)", re.IGNORECASE)


def render(markdown: str) -> list[Json]:
    return split(parse(markdown), _write, LONGEST)


def plain(content: Json) -> list[Json]:
    """The same words with no entity that Telegram could refuse."""
    return split(literal(as_text(read_back(content))), _write, LONGEST)


def _write(blocks: list[Block]) -> tuple[Json, float]:
    draft = _Draft()
    for block in blocks:
        draft.add_block(block)
    entities = draft.entities
    load = max(
        draft.length / LONGEST,
        len(entities) / MOST_ENTITIES,
        draft.url_characters / _MOST_URL_CHARACTERS,
    )
    return {"text": "".join(draft.pieces), "entities": entities}, load


class _Draft:
    def __init__(self) -> None:
        self.pieces: list[str] = []
        self.entities: list[Json] = []
        self.length = 0  # in UTF-16 units, as are all offsets
        self.url_characters = 0
        self._latest: dict[str, Json] = {}
        self._quote: Json | None = None

    def add_block(self, block: Block) -> None:
        if self.pieces:
            self._add("\n" if block.tight else "\n\n")
        if QUOTE not in block.path[: block.shared]:
            self._quote = None
        if QUOTE in block.path and not self._quote:  # Telegram's quotes do not nest
            self._quote = self._mark("blockquote", self.length)
        indent = ""
        if block.path:
            marker, indent = margins(block.path, block.shared, "")
            if block.kind != "code":
                self._add(marker)
            elif marker.strip():
                self._add(f"{marker}\n")
        if block.kind == "rule":
            self._add(RULE)
        elif block.kind == "code":
            entity = self._mark("pre", self._add(block.spans[0].text))
            if block.language:
                entity["language"] = block.language
        else:
            for span in bold(block.spans) if block.kind == "heading" else block.spans:
                self._add_span(span, indent)
        if self._quote:
            self._quote["length"] = self.length - self._quote["offset"]

    def _add_span(self, span: Span, indent: str) -> None:
        text, style, url = span.text, span.style, span.url
        if style & CODE and not url:  # code can neither hold another entity nor sit in one
            self._mark("code", self._add(text))
            return
        if url and not _PUBLIC.match(url):
            text, url = text if text == url else f"{text} ({url})", ""
        if indent:
            text = text.replace("\n", f"\n{indent}")
        if "://" in text:  # Telegram would make a link of it, and its own links can name people
            text = _OWN_SCHEME.sub(rf"\g<0>{JOINER}", text)
        start = self._add(without_mentions(text))
        if url:
            self._extend("text_link", start, url)
        if style:
            for kind, bit in _EMPHASES.items():
                if style & bit:
                    self._extend(kind, start)

    def _add(self, text: str) -> int:
        """Returns where it starts."""
        start = self.length
        self.pieces.append(text)
        self.length += utf16_length(text)
        return start

    def _mark(self, kind: str, start: int) -> Json:
        entity = {"type": kind, "offset": start, "length": self.length - start}
        self.entities.append(entity)
        return entity

    def _extend(self, kind: str, start: int, url: str = "") -> None:
        """Neighbours share an entity, since a part has few to spend."""
        last = self._latest.get(kind)
        if last and last["offset"] + last["length"] == start and last.get("url", "") == url:
            last["length"] = self.length - last["offset"]
            return
        entity = self._latest[kind] = self._mark(kind, start)
        if url:
            entity["url"] = url
            self.url_characters += len(url)


def read_back(content: Json) -> list[Block]:
    """The blocks that a part shows."""
    units = content["text"].encode("utf-16-le")
    ranges = [(e["offset"], e["offset"] + e["length"], e) for e in content.get("entities", ())]
    edges = {0, len(units) // 2, *(edge for *ends, _ in ranges for edge in ends)}
    blocks: list[Block] = []
    around = None
    for left, right in pairwise(sorted(edges)):
        over = {entity["type"]: entity for start, end, entity in ranges if start <= left < end}
        quote, pre = over.get("blockquote"), over.get("pre")
        if (quote, pre) != around:
            path = (QUOTE,) if quote else ()
            shared = len(path) if around and around[0] is quote else 0
            blocks.append(Block("code" if pre else "text", [], path, shared))
            around = quote, pre
        style = sum(bit for kind, bit in (_EMPHASES | {"code": CODE}).items() if kind in over)
        text = units[2 * left : 2 * right].decode("utf-16-le")
        blocks[-1].spans.append(Span(text, style, over.get("text_link", {}).get("url", "")))
    for block in blocks:  # the gaps between blocks are not their text
        block.spans[0].text = block.spans[0].text.lstrip("\n")
        block.spans[-1].text = block.spans[-1].text.rstrip("\n")
    return [block for block in blocks if any(span.text for span in block.spans)]
