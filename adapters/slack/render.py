"""A reply as Slack's own blocks. Their text is never read as markup, so it pings nobody."""

from html import escape

from turnpost.adapters.slack.render_back import STYLES, read_back
from turnpost.markup.blocks import BULLET, QUOTE, Block, Path, Span, Table, bold, literal, text_of
from turnpost.markup.characters import (
    grapheme_start,
    is_visible,
    utf16_length,
    utf16_length_near,
    without_mentions,
)
from turnpost.markup.parse import parse
from turnpost.markup.split import split
from turnpost.markup.tables import cells
from turnpost.markup.text import RULE, as_text, margins
from turnpost.messages import Json

LONGEST = 10_000
LONGEST_TEXT = 4000
MOST_BLOCKS = 49  # of 50: the adapter may add buttons
_MOST_ROWS, _MOST_COLUMNS = 100, 20
_LONGEST_HEADER = 150
_NOTIFICATION = 3000

_STYLE_FLAGS = [{name: True for name, bit in STYLES.items() if style & bit} for style in range(16)]


def render(markdown: str) -> list[Json]:
    parts: list[Json] = []
    group: list[Block] = []
    has_table = False
    for block in parse(markdown, _shows_table):
        if block.table:
            if has_table:  # a message holds one; the next takes its heading along
                title = [group.pop()] if group[-1].kind == "heading" else []
                parts += split(group, _write, LONGEST)
                group = title
            has_table = True
        group.append(block)
    return parts + split(group, _write, LONGEST)


def plain(content: Json) -> list[Json]:
    """The same words with no block that Slack could refuse."""
    return split(literal(as_text(read_back(content))), _write_plain, LONGEST_TEXT)


def _write_plain(blocks: list[Block]) -> tuple[Json, float]:
    text = _escaped(as_text(blocks))
    return {"text": text, "mrkdwn": False}, utf16_length(text) / LONGEST_TEXT


def _escaped(text: str) -> str:
    return escape(without_mentions(text), quote=False)


def _shows_table(block: Block) -> bool:
    table = block.table
    if not table or block.path or len(table.rows) > _MOST_ROWS:
        return False
    has_text = any(is_visible(text_of(cell)) for cell in cells(block))
    return has_text and len(table.alignments) <= _MOST_COLUMNS and _write([block])[1] <= 1


def _write(blocks: list[Block]) -> tuple[Json, float]:
    draft = _Draft()
    for block in blocks:
        draft.add_block(block)
    text = "".join(draft.words)
    length = utf16_length_near(LONGEST - draft.url_characters, text) + draft.url_characters
    load = max(length / LONGEST, len(draft.blocks) / MOST_BLOCKS)
    return {"text": _notification(text.strip() or RULE), "blocks": draft.blocks}, load


def _notification(text: str) -> str:
    """Beside blocks, `text` shows only in notifications, so its start is enough."""
    length = _NOTIFICATION
    while True:
        shown = text if len(text) <= length else f"{text[: grapheme_start(text, 0, length)]}…"
        if utf16_length_near(LONGEST_TEXT, escaped := _escaped(shown)) <= LONGEST_TEXT:
            return escaped
        length //= 2


class _Draft:
    def __init__(self) -> None:
        self.blocks: list[Json] = []
        self.words: list[str] = []
        self.url_characters = 0
        self._containers: list[Json] = []  # of the last block, if that is rich text

    def add_block(self, block: Block) -> None:
        self.words.append("\n" if block.tight else "\n\n")
        if block.path:
            self.words.append(margins(block.path, block.shared, "")[0])
        if block.kind == "text":
            self._add_rich_text(block, block.spans)
        elif block.table:
            self._add_whole(self._table(block.table))
        elif block.kind == "rule" and not block.path:
            self._add_whole({"type": "divider"})
        elif block.kind == "heading" and _is_header(block):
            self.words.append(title := text_of(block.spans))
            self._add_whole({"type": "header", "text": {"type": "plain_text", "text": title}})
        elif block.kind == "code":
            self._add_code(block)
        else:
            self._add_rich_text(block, bold(block.spans) or [Span(RULE)])

    def _add_whole(self, block: Json) -> None:
        self.blocks.append(block)
        self._containers = []

    def _add_container(self, container: Json) -> None:
        if not self._containers:
            self.blocks.append({"type": "rich_text", "elements": self._containers})
        self._containers.append(container)

    def _add_code(self, block: Block) -> None:
        if block.path:
            self._open_items(block, len(block.path))
        code: Json = {"type": "rich_text_preformatted", "elements": self._leaves(block.spans)}
        if QUOTE in block.path:
            code["border"] = 1
        if block.language:
            code["language"] = block.language
        self._add_container(code)

    def _add_rich_text(self, block: Block, spans: list[Span]) -> None:
        path, leaves = block.path, self._leaves(spans)
        in_item = bool(path) and path[-1] != QUOTE
        if block.shared < len(path):
            if len(path) > 1:
                self._open_items(block, len(path) - 1)
            if in_item:
                self._add_item(path, leaves)
                return
        kind = "rich_text_quote" if QUOTE in path else "rich_text_section"
        last: Json = self._containers[-1] if self._containers else {"type": ""}
        if last["type"] != kind:
            if not in_item or last.get("indent") != _indent(path):
                self._add_container({"type": kind, "elements": leaves})
                return
            last = last["elements"][-1]
        last["elements"] += [{"type": "text", "text": "\n" if block.tight else "\n\n"}, *leaves]

    def _open_items(self, block: Block, depth: int) -> None:
        """An item holds only text, so one that starts with anything else gets a blank line."""
        for index in range(block.shared, depth):
            if block.path[index] != QUOTE:
                self._add_item(block.path[: index + 1], self._leaves([]))

    def _add_item(self, path: Path, leaves: list[Json]) -> None:
        step = path[-1]
        if step == 0:  # Slack counts from 1
            leaves, step = [*self._leaves([Span("0. ")]), *leaves], BULLET
        item = {"type": "rich_text_section", "elements": leaves}
        style, indent = "bullet" if step == BULLET else "ordered", _indent(path)
        border = int(QUOTE in path)
        last = self._containers[-1] if self._containers else {}
        if (
            last.get("style") == style
            and (last["indent"], last["border"]) == (indent, border)
            and (step == BULLET or step == last["offset"] + len(last["elements"]) + 1)
        ):
            last["elements"].append(item)
            return
        shape = {"type": "rich_text_list", "style": style, "indent": indent, "border": border}
        if step != BULLET:
            shape["offset"] = step - 1
        self._add_container({**shape, "elements": [item]})

    def _leaves(self, spans: list[Span]) -> list[Json]:
        leaves = []
        for span in spans or [Span(" ")]:  # Slack refuses what is empty
            leaf: Json = {"type": "text", "text": span.text}
            if span.url:
                leaf["type"], leaf["url"] = "link", span.url
                self.url_characters += len(span.url)
            if span.style:
                leaf["style"] = _STYLE_FLAGS[span.style].copy()
            leaves.append(leaf)
            self.words.append(span.text)
        return leaves

    def _table(self, table: Table) -> Json:
        header, *body = table.rows
        rows = []
        for row in ([bold(cell) for cell in header], *body):
            rows.append([self._cell(cell) for cell in row])
            self.words[-1] = "\n"
        aligned = [{"align": "left" if side == "none" else side} for side in table.alignments]
        settings = [{**column, "is_wrapped": True} for column in aligned]
        return {"type": "table", "rows": rows, "column_settings": settings}

    def _cell(self, spans: list[Span]) -> Json:
        section = {"type": "rich_text_section", "elements": self._leaves(spans)}
        self.words.append(" ")
        return {"type": "rich_text", "elements": [section]}


def _indent(path: Path) -> int:
    return len(path) - path.count(QUOTE) - 1


def _is_header(block: Block) -> bool:
    """A header is large, and holds one short line with no link, code or escape."""
    title = text_of(block.spans)
    return (
        block.level <= 2
        and not block.path
        and utf16_length(title) <= _LONGEST_HEADER
        and not any(character in title for character in "&<>\n")
        and not any(span.url or span.style > STYLES["bold"] for span in block.spans)
    )
