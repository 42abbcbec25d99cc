"""Characters that platforms count, refuse or act on."""

import re

JOINER = "\u2060"
"""Shows nothing, but ends a name as a platform reads it."""

SHIELD = "\ufdd0"
"""A noncharacter: a letter to the Markdown parser, and gone after `clean`."""

HIDDEN = {"|": "\ufdd1", "*": "\ufdd2", "\\": "\ufdd3"}
"""More of them: each is no markup to the parser, and its key again after `clean`."""

CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
"""Ranges for a pattern."""

_REVEALED = {hidden: character for character, hidden in HIDDEN.items()}
_UNWANTED = re.compile(f"[\0-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff{SHIELD}{''.join(_REVEALED)}]")
_VISIBLE = re.compile(r"[^\s\xad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff]")
# Not only before a letter: Telegram drops some invisible characters, then looks for names.
_MENTION = re.compile(r"@(?<![A-Za-z0-9]@)(?![ \n\u2060])")
_FLAG_HALVES = "".join(map(chr, range(0x1F1E6, 0x1F200)))
_LONGEST_GRAPHEME = 256


def clean(text: str) -> str:
    """Without control characters and lone surrogates."""
    return text if text.replace("\n", " ").isprintable() else _UNWANTED.sub(_stand_in, text)


def _stand_in(found: re.Match[str]) -> str:
    if found[0] in "\r\v\f\x85":
        return "" if found.string.startswith("\n", found.end()) else "\n"
    return "\ufffd" if "\ud800" <= found[0] <= "\udfff" else _REVEALED.get(found[0], "")


def is_visible(text: str) -> bool:
    return _VISIBLE.search(text) is not None


def without_mentions(text: str) -> str:
    """Looks the same, but no `@name` in it notifies anybody. Email addresses are left alone."""
    return _MENTION.sub(f"@{JOINER}", text) if "@" in text else text


def fence_for(code: str) -> str:
    """A code fence that no run of backticks in the code can close."""
    return max(re.findall("```+", code)) + "`" if "```" in code else "```"


def utf16_length(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode("utf-16-le")) // 2


def utf16_length_near(limit: int, text: str) -> int:
    """Counts only if the text could pass the limit. Otherwise it gives a number within that."""
    return len(text) if 2 * len(text) <= limit else utf16_length(text)


def grapheme_start(text: str, floor: int, at: int) -> int:
    """Where the grapheme that holds `text[at]` begins, or `at` if that is not after `floor`."""
    if text[at - 1 : at + 1].isascii():
        return at
    import regex  # slow to import, and few replies get here

    begin = max(floor, at - _LONGEST_GRAPHEME)
    before = text[floor:begin]
    begin -= (len(before) - len(before.rstrip(_FLAG_HALVES))) % 2
    start = at + 1 - len(regex.findall(r"\X", text[begin : at + 1])[-1])
    return start if start > begin else at
