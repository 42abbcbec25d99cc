"""From a rendered part back to the blocks that it shows, for its plain form and its preview."""

from collections.abc import Iterator
from html import unescape

from turnpost.markup.blocks import (
    BOLD,
    BULLET,
    CODE,
    ITALIC,
    QUOTE,
    STRIKE,
    Block,
    Path,
    Span,
    Table,
    literal,
)
from turnpost.markup.tables import row_by_row
from turnpost.messages import Json

STYLES = {"bold": BOLD, "italic": ITALIC, "strike": STRIKE, "code": CODE}


def read_back(content: Json, *, tables: bool = False) -> list[Block]:
    if not content.get("blocks"):
        return literal(unescape(content["text"]))
    blocks: list[Block] = []
    for block in content["blocks"]:
        match block["type"]:
            case "rich_text":
                blocks += _rich_text(block["elements"])
            case "header":
                blocks.append(Block("heading", [Span(block["text"]["text"])], level=2))
            case "divider":
                blocks.append(Block("rule", []))
            case "table":
                rows = [[_spans(cell["elements"][0]) for cell in row] for row in block["rows"]]
                table = Block("table", [], table=Table(["none"] * len(rows[0]), rows))
                blocks += [table] if tables else row_by_row(table)
    return blocks


def _rich_text(containers: list[Json]) -> Iterator[Block]:
    items: Path = ()
    for container in containers:
        quoted = container["type"] == "rich_text_quote" or container.get("border")
        quote = (QUOTE,) if quoted else ()
        if container["type"] != "rich_text_list":
            is_code = container["type"] == "rich_text_preformatted"
            yield Block("code" if is_code else "text", _spans(container), quote)
            items = ()
            continue
        for number, item in enumerate(container["elements"], container.get("offset", 0) + 1):
            step = BULLET if container["style"] == "bullet" else number
            tight, items = bool(items), (*items[: container["indent"]], step)
            path = quote + items
            yield Block("text", _spans(item), path, len(path) - 1, tight)


def _spans(container: Json) -> list[Span]:
    return [
        Span(leaf["text"], sum(map(STYLES.__getitem__, leaf.get("style", ()))), leaf.get("url", ""))
        for leaf in container["elements"]
    ]
