"""Markdown to blocks, in one pass."""

import re
from collections.abc import Callable, Iterable

from turnpost.markup.blocks import (
    BOLD,
    BULLET,
    CODE,
    ITALIC,
    QUOTE,
    STRIKE,
    Block,
    Kind,
    Span,
    Table,
    literal,
    text_of,
)
from turnpost.markup.characters import clean, is_visible
from turnpost.markup.links import web_url, with_bare_links
from turnpost.markup.source import Token, tokens
from turnpost.markup.tables import row_by_row

DEEPEST = 8
"""Quotes and lists nested deeper show at this depth."""

_STYLES = {"Strong": BOLD, "Emphasis": ITALIC, "Strikethrough": STRIKE, "Code": CODE}
_LANGUAGE = re.compile(r"[\w+#.-]{0,32}", re.ASCII)
# Anything else after an opening fence is the first line of the code.
_LABEL = re.compile(
    r"""(?![\[<("']|\{["']) \S*+
        (?: \ ++ (?: \{ (?: [\d,\ -]*+ | \w++=[^{}]*+ ) \} | (?:title|file|filename)=.* ) )*+
    | (?: python | py | javascript | js | jsx | typescript | ts | tsx | json | ya?ml | toml | html
        | css | sql | bash | sh | shell | go | rust | java | c | cpp | ruby | php | plain | \{r
    ) [\ ,] [^(;]*+""",
    re.VERBOSE | re.IGNORECASE,
)
_CELL_BREAK = re.compile(r"<br ?/?>", re.IGNORECASE)
_LARGEST_NUMBER = 999_999_999  # of a list item, in CommonMark

type TableTest = Callable[[Block], bool]


def parse(markdown: str, shows_table: TableTest | None = None) -> list[Block]:
    """Empty only if nothing is visible. Tables that fail `shows_table` come row by row."""
    markdown = clean(markdown)
    if not is_visible(markdown):
        return []
    return read(tokens(markdown), shows_table) or literal(markdown.strip())


def read(found: Iterable[Token], shows_table: TableTest | None) -> list[Block]:
    return _Reader(shows_table).read(found)


class _Reader:
    def __init__(self, shows_table: TableTest | None) -> None:
        self._blocks: list[Block] = []
        self._shows_table = shows_table
        self._spans: list[Span] = []
        self._styles = [0]
        self._url = ""
        self._links: list[tuple[str, str, int]] = []  # target, URL around it, first span
        self._path: list[int] = []
        self._shared = 0
        self._tight = False
        self._next_items: list[int] = []
        self._language: str | None = None  # None outside a code block
        self._table: Table | None = None

    def read(self, found: Iterable[Token]) -> list[Block]:
        # Every turn runs this loop, so the commonest tokens come first and make few calls.
        styles = self._styles
        for token in found:
            if type(token) is str:
                self._add_break(token)
            elif "Text" in token:
                text = token["Text"]
                if self._table or "://" in text or "www." in text:
                    self._add_searched(text)
                elif text:
                    self._spans.append(Span(text, styles[-1], self._url))
            elif "Start" in token:
                tag = token["Start"]
                if type(tag) is not str:
                    self._start(*tag.popitem())
                elif tag in _STYLES:
                    styles.append(styles[-1] | _STYLES[tag])
                else:
                    self._start(tag, None)
            elif "End" in token:
                tag = token["End"]
                if type(tag) is not str:
                    self._end(*tag.popitem())
                elif tag in _STYLES:
                    styles.pop()
                else:
                    self._end(tag, None)
            elif "Code" in token:
                self._add(token["Code"], CODE)
            elif "TaskListMarker" in token:
                self._add("☑ " if token["TaskListMarker"] else "☐ ")
            elif "Number" in token:
                self._next_items[-1] = token["Number"]
            else:  # raw HTML
                self._add(*token.values())
        return self._blocks

    def _add(self, text: str, style: int = 0) -> None:
        if text:
            self._spans.append(Span(text, self._styles[-1] | style, self._url))

    def _add_searched(self, text: str) -> None:
        if self._table:  # a cell has no other way to break a line
            text = _CELL_BREAK.sub("\n", text)
        if self._url or self._language is not None:
            self._add(text)
        else:
            self._spans += with_bare_links(text, self._styles[-1])

    def _add_break(self, name: str) -> None:
        if name == "Rule":
            self._finish_text()
            self._emit("rule")
        else:
            self._add("\n")

    def _start(self, name: str, detail: Token) -> None:
        if name in ("Link", "Image"):
            self._links.append((detail["dest_url"], self._url, len(self._spans)))
            self._url = self._url or web_url(detail["dest_url"])
            return
        if self._spans:  # the text of a tight list's item has no end of its own
            self._finish_text()
        match name:
            case "Paragraph":
                self._tight = False
            case "Item":
                self._path.append(step := self._next_items[-1])
                if step != BULLET:
                    self._next_items[-1] = min(step + 1, _LARGEST_NUMBER)
            case "List":
                self._next_items.append(BULLET if detail is None else detail)
            case "CodeBlock":
                self._start_code("" if detail == "Indented" else detail["Fenced"])
            case "BlockQuote":
                self._path.append(QUOTE)
                if detail:  # an alert, such as `> [!NOTE]`
                    self._add(detail, BOLD)
            case "Table":
                self._table = Table([alignment.lower() for alignment in detail], [])
            case "TableHead" | "TableRow" if self._table:
                self._table.rows.append([])

    def _start_code(self, opening: str) -> None:
        if _LABEL.fullmatch(opening):
            self._language = named[0] if (named := _LANGUAGE.match(opening)) else ""
        else:
            self._language = ""
            self._add(f"{opening}\n")

    def _end(self, name: str, detail: Token) -> None:
        match name:
            case "Paragraph" | "HtmlBlock":
                self._finish_text()
            case "Item" | "BlockQuote":
                self._finish_text()
                if self._shared < len(self._path) and name == "Item":
                    self._emit("text")  # an answer such as "42." is an empty item
                self._path.pop()
                self._shared = min(self._shared, len(self._path))
            case "List":
                self._next_items.pop()
                self._tight = bool(self._next_items)
            case "Link" | "Image":
                self._end_link()
            case "CodeBlock":
                if is_visible(code := text_of(self._spans)):
                    self._spans = [Span(code.strip("\n"))]
                    self._emit("code").language = self._language or ""
                self._spans, self._language = [], None
            case "Heading":
                if block := self._finish_text("heading"):
                    block.level = int(detail[1])
            case "TableCell" if self._table:
                self._table.rows[-1].append(self._spans)
                self._spans = []
            case "Table":
                self._end_table()

    def _end_link(self) -> None:
        target, outer, first = self._links.pop()
        linked, label = self._url, self._spans[first : first + 2]
        if linked and not label:
            self._add(linked)
        self._url = outer
        if linked or not target or target.startswith(("#", "data:")):
            return
        # A path or another scheme cannot be opened, but the reader still learns it.
        if not label:
            self._add(target, CODE)
        elif text_of(label) != target.removeprefix("mailto:"):
            self._add(" (")
            self._add(target, CODE)
            self._add(")")

    def _end_table(self) -> None:
        table, self._table = self._table, None
        block = self._emit("table")
        block.table = table
        if not (self._shows_table and self._shows_table(block)):
            self._blocks[-1:] = row_by_row(block)

    def _finish_text(self, kind: Kind = "text") -> Block | None:
        for span in self._spans:
            if span.text[0].isalpha() or is_visible(span.text):
                return self._emit(kind)
        self._spans.clear()
        return None

    def _emit(self, kind: Kind) -> Block:
        path, shared = self._path, self._shared
        self._shared = len(path)
        if len(path) > DEEPEST:
            shared = DEEPEST if shared == len(path) else min(shared, DEEPEST - 1)
            path = [*path[: DEEPEST - 1], path[-1]]
        block = Block(kind, self._spans, tuple(path), shared, self._tight)
        self._blocks.append(block)
        self._spans, self._tight = [], bool(self._next_items)
        return block
