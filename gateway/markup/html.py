"""Blocks as HTML that is safe to put in a page: no style, no script, nothing loaded."""

from html import escape

from turnpost.markup.blocks import BOLD, BULLET, CODE, ITALIC, QUOTE, STRIKE, Block, Row, Span
from turnpost.markup.links import web_url

TAGS = {CODE: "code", STRIKE: "del", ITALIC: "em", BOLD: "strong"}


def to_html(blocks: list[Block]) -> str:
    pieces: list[str] = []
    opened: list[int] = []
    for block in [*blocks, Block("text", [])]:  # the last one closes what is open
        kept = min(block.shared, len(opened))
        closing, opening = opened[kept:], block.path[kept:]
        ends, starts = [_end(step) for step in closing], [_start(step) for step in opening]
        if closing and opening and _follows(closing[0], opening[0]):
            ends[0], starts[0] = "</li>", "<li>"
        pieces += [*reversed(ends), *starts, _block(block)]
        opened = list(block.path)
    return "".join(pieces)


def _follows(before: int, step: int) -> bool:
    return step == before == BULLET or step - 1 == before >= 0


def _start(step: int) -> str:
    return {QUOTE: "<blockquote>", BULLET: "<ul><li>"}.get(step, f'<ol start="{step}"><li>')


def _end(step: int) -> str:
    return {QUOTE: "</blockquote>", BULLET: "</li></ul>"}.get(step, "</li></ol>")


def _block(block: Block) -> str:
    if block.table:
        header, *rows = block.table.rows
        body = "".join(_row(row, "td") for row in rows)
        return f"<table><thead>{_row(header, 'th')}</thead><tbody>{body}</tbody></table>"
    match block.kind:
        case "rule":
            return "<hr>"
        case "code":
            return f"<pre><code>{''.join(escape(span.text) for span in block.spans)}</code></pre>"
        case "heading":
            return f"<h{block.level}>{_inline(block.spans)}</h{block.level}>"
    opens_item = block.shared < len(block.path) and block.path[-1] != QUOTE
    return (
        _inline(block.spans) if opens_item or not block.spans else f"<p>{_inline(block.spans)}</p>"
    )


def _row(row: Row, tag: str) -> str:
    return f"<tr>{''.join(f'<{tag}>{_inline(cell)}</{tag}>' for cell in row)}</tr>"


def _inline(spans: list[Span]) -> str:
    return "".join(map(_span, spans))


def _span(span: Span) -> str:
    # A browser would fold the spaces that indent a line.
    html = escape(span.text).replace("\n", "<br>").replace("  ", "\xa0\xa0")
    for style, tag in TAGS.items():
        if span.style & style:
            html = f"<{tag}>{html}</{tag}>"
    url = web_url(span.url)
    return f'<a href="{escape(url)}" rel="noopener noreferrer">{html}</a>' if url else html
