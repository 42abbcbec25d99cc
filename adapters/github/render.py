"""A reply as GitHub's Markdown.

It is written anew from the parsed blocks, not patched: where GitHub's parser and ours disagree
on odd input, a patch would let a mention or a tag through.
"""

import re
from functools import lru_cache

from turnpost.adapters.github.render_inline import inline
from turnpost.markup.blocks import BULLET, QUOTE, Block, Path, Row, Table
from turnpost.markup.characters import JOINER, fence_for, utf16_length_near
from turnpost.markup.parse import parse
from turnpost.markup.split import split
from turnpost.messages import Json

LONGEST = 65_536 - 200  # the adapter adds a hidden marker

_ALIGNMENTS = {"none": "---", "left": ":--", "center": ":-:", "right": "--:"}
_TOO_MANY_BACKTICKS = "`" * 200  # GitHub stops counting a fence at 255
_LINE_START = re.compile(r"[#>+=-]|:(?=-)|\d{1,9}(?=[.)](?:\s|\Z))")


def render(markdown: str) -> list[Json]:
    return split(parse(markdown, _shows_table), _write, LONGEST)


def _shows_table(block: Block) -> bool:
    return _write([block])[1] <= 1


def _write(blocks: list[Block]) -> tuple[Json, float]:
    pieces: list[str] = []
    before: Path = ()
    bracketed: dict[int, bool] = {}
    for block in blocks:
        # A part that starts inside a list or a quote opens it again.
        shared = min(block.shared, len(before))
        first, rest, blank = _margins(block.path, shared)
        if first and (step := block.path[shared : shared + 1]) and step[0] >= 0:
            # GitHub counts up by itself. Only another delimiter starts a list at a new number.
            last = before[shared] if shared < len(before) else BULLET
            jumps = step[0] != last + 1
            bracketed[shared] = last >= 0 and bracketed.get(shared, False) != jumps
            first = first.replace(". ", ") ", 1) if bracketed[shared] else first
        if pieces:
            pieces.append("\n" if block.tight and _needs_no_gap(before, block) else blank)
        text = _paragraph(block) if block.kind == "text" else _block(block)
        pieces.append(first + text.replace("\n", f"\n{rest}") if first else text)
        before = block.path
    body = "".join(pieces)
    return {"body": body}, utf16_length_near(LONGEST, body) / LONGEST


@lru_cache(1024)
def _margins(path: Path, shared: int) -> tuple[str, str, str]:
    """What goes before a block's first line and its other lines, and the gap above it."""
    markers = [{QUOTE: "> ", BULLET: "- "}.get(step, f"{step}. ") for step in path]
    indents = [marker if marker == "> " else " " * len(marker) for marker in markers]
    outer = "".join(indents[:shared])
    return outer + "".join(markers[shared:]), "".join(indents), f"\n{outer.rstrip()}\n"


def _needs_no_gap(before: Path, block: Block) -> bool:
    """Whether it starts something that the line above cannot take for more of itself."""
    if block.shared >= len(block.path):
        return block.kind == "code" and before == block.path
    step = block.path[block.shared]
    next_item = step > 0 and before[block.shared : block.shared + 1] == (step - 1,)
    return step in (BULLET, 1) or next_item


def _block(block: Block) -> str:
    if block.table:
        return _table(block.table)
    match block.kind:
        case "code":
            code = block.spans[0].text.replace(_TOO_MANY_BACKTICKS, _TOO_MANY_BACKTICKS + JOINER)
            fence = fence_for(code)
            return f"{fence}{block.language}\n{code}\n{fence}"
        case "heading":
            title = inline(block.spans).replace("\n", " ").strip()
            return f"{'#' * block.level} {title}{' #' if title.endswith('#') else ''}"
        case _:
            return "___"


def _paragraph(block: Block) -> str:
    text = inline(block.spans)
    if "\n" in text:  # GitHub keeps a comment's line breaks
        return "\n".join(filter(None, map(_line, text.split("\n"))))
    # An empty item could not start a list, and three nested ones would be a rule.
    return _line(text) or JOINER


def _line(text: str) -> str:
    """Escapes what would start a block."""
    text = text.strip()
    if found := _LINE_START.match(text):
        at = found.end() if found[0].isdigit() else 0
        return f"{text[:at]}\\{text[at:]}"
    return text


def _table(table: Table) -> str:
    header, *rows = map(_row, table.rows)
    sides = " | ".join(_ALIGNMENTS[side] for side in table.alignments)
    return "\n".join([header, f"| {sides} |", *rows])


def _row(row: Row) -> str:
    cells = " | ".join([inline(cell, in_table=True) for cell in row])
    return f"| {cells} |".replace("\n", "<br>")
