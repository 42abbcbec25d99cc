"""Cuts a long reply into parts. Each part is measured as written, so no estimate can be wrong."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from itertools import accumulate

from msgspec.structs import replace

from turnpost.markup.blocks import Block, Span, text_of
from turnpost.markup.characters import grapheme_start, is_visible
from turnpost.markup.tables import cells
from turnpost.messages import Json

type Writer = Callable[[list[Block]], tuple[Json, float]]
"""Gives a part's content and its load: the largest share that it takes of any limit."""

# Text is `clean`, so it holds none of these.
_END_OF_BLOCK, _END_OF_HEADING, _SOLID = "\f", "\v", "\0"
_PLACES = (
    (_END_OF_BLOCK,),
    ("\n\n",),
    ("\n",),
    (". ", "! ", "? ", "。", "！", "？", "। ", "؟ "),
    (" ", "\t", "，", "、", _END_OF_HEADING),
)


def split(blocks: list[Block], write: Writer, longest: int) -> list[Json]:
    """`longest` is the most characters that a part can hold. Any table must fit a part alone."""
    if not blocks:
        return []
    if sum([len(span.text) for block in blocks for span in block.spans]) <= longest:
        content, load = write(blocks)
        if load <= 1:
            return [content]
    tape, parts, start, window = _Tape(blocks), [], 0, longest
    while start < len(tape.text):
        end = tape.cut(start, window)
        if is_visible(tape.text[start:end]):
            content, load = write(tape.between(start, end))
            if load > 1 and window > 1:
                window = max(1, int(min(window, end - start) / load * 0.95))
                continue
            parts.append(content)
        # Starting each part from `longest` would write dense text many times over.
        start, window = end, min(longest, max(window * 4, longest // 8))
    return parts


class _Tape:
    """The text of all blocks in one string, so that a part is a range of it."""

    def __init__(self, blocks: list[Block]) -> None:
        self._blocks = blocks
        texts = [_stand_in(block) for block in blocks]
        self.text = "".join(texts)
        self._starts = [0, *accumulate(map(len, texts))]
        self._span_starts: dict[int, list[int]] = {}

    def cut(self, start: int, window: int) -> int:
        """The best end for a part: after a block, a line, a sentence, a word or a grapheme."""
        limit = start + window
        if limit >= len(self.text) - 1:
            return len(self.text)
        index = bisect_right(self._starts, limit) - 1
        if not self._blocks[index].spans:
            first, after = self._starts[index : index + 2]
            return first if first > start else after
        for marks in _PLACES:
            ends = [
                found + len(mark)
                for mark in marks
                if (found := self.text.rfind(mark, start + window // 2, limit)) >= 0
            ]
            if ends:
                limit = max(ends)
                break
        return grapheme_start(self.text, start, limit)

    def between(self, start: int, end: int) -> list[Block]:
        indexes = range(bisect_right(self._starts, start) - 1, bisect_left(self._starts, end))
        pieces = (self._piece(i, start - self._starts[i], end - self._starts[i]) for i in indexes)
        return [piece for piece in pieces if piece]

    def _piece(self, index: int, start: int, end: int) -> Block | None:
        block, origin = self._blocks[index], self._starts[index]
        length = self._starts[index + 1] - origin - 1
        if not block.spans or (start <= 0 and end >= length):
            return block
        start = max(start, 0)
        text = self.text[origin + start : origin + min(end, length)].rstrip()
        if not is_visible(text):
            return None
        end = start + len(text)
        if index not in self._span_starts:
            self._span_starts[index] = [0, *accumulate(len(span.text) for span in block.spans)]
        starts = self._span_starts[index]
        first, last = bisect_right(starts, start) - 1, bisect_left(starts, end)
        spans = [
            Span(span.text[max(start - at, 0) : end - at], span.style, span.url)
            for span, at in zip(block.spans[first:last], starts[first:last], strict=True)
        ]
        return replace(block, spans=spans, shared=len(block.path) if start else block.shared)


def _stand_in(block: Block) -> str:
    if not block.spans:
        return _SOLID * (1 + sum(len(text_of(cell)) + 1 for cell in cells(block))) + _END_OF_BLOCK
    return text_of(block.spans) + (_END_OF_HEADING if block.kind == "heading" else _END_OF_BLOCK)
