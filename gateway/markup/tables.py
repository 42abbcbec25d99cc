"""Tables for places that cannot show one."""

from collections.abc import Iterator

from turnpost.markup.blocks import Block, Row, Span, bold, text_of
from turnpost.markup.characters import is_visible

_COLUMNS_ON_A_LINE = 3
_LONGEST_LABEL = 40


def cells(block: Block) -> Iterator[list[Span]]:
    for row in block.table.rows if block.table else ():
        yield from row


def row_by_row(block: Block) -> Iterator[Block]:
    """A line for each row of a narrow table; for a wide one, a line for each labelled cell."""
    assert block.table
    header, *rows = block.table.rows
    labels = [bold(cell) for cell in header]
    labelled = (
        bool(rows)
        and len(header) > _COLUMNS_ON_A_LINE
        and all(len(text_of(label)) <= _LONGEST_LABEL for label in labels)
    )
    if labelled:
        entries = [_joined(_labelled(labels, row), "\n") for row in rows]
    else:
        entries = [_joined(row, " | ") for row in (labels, *rows)]
    shared, tight = block.shared, block.tight
    for spans in entries:
        if is_visible(text_of(spans)):
            yield Block("text", spans, block.path, shared, tight)
            shared, tight = len(block.path), not labelled


def _labelled(labels: Row, row: Row) -> Row:
    pairs = zip(labels, row, strict=True)
    return [[*label, Span(": "), *cell] if label else cell for label, cell in pairs]


def _joined(row: Row, separator: str) -> list[Span]:
    between = Span(separator)
    return [span for cell in row for span in (between, *cell)][1:]
