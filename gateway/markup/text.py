"""Blocks as text without markup."""

from functools import lru_cache

from turnpost.markup.blocks import BULLET, QUOTE, Block, Path, Span

RULE = "———"
_BULLETS = "•◦▪"


def as_text(blocks: list[Block]) -> str:
    pieces = []
    for block in blocks:
        text = RULE if block.kind == "rule" else with_targets(block.spans)
        if block.path:
            first, rest = margins(block.path, block.shared, "│ ")
            text = first + text.replace("\n", f"\n{rest}")
        pieces += ["\n" if block.tight else "\n\n", text]
    return "".join(pieces[1:]).rstrip()


def with_targets(spans: list[Span]) -> str:
    """The text, with each link's target after its label."""
    pieces = []
    for after, span in enumerate(spans, 1):
        pieces.append(span.text)
        if span.url and not is_bare(span) and (after == len(spans) or spans[after].url != span.url):
            pieces.append(f" ({span.url})")
    return "".join(pieces)


def is_bare(link: Span) -> bool:
    return link.url in (link.text, f"https://{link.text}")


@lru_cache(1024)
def margins(path: Path, shared: int, quote: str) -> tuple[str, str]:
    """What goes before a block's first line, and before its other lines."""
    first, rest, depth = "", "", 0
    for index, step in enumerate(path):
        if step == QUOTE:
            marker = indent = quote
        else:
            marker = f"{_BULLETS[depth % len(_BULLETS)]} " if step == BULLET else f"{step}. "
            indent = " " * max(len(marker), 3)
            depth += 1
        first += indent if index < shared else marker
        rest += indent
    return first, rest
