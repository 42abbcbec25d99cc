"""Unified diffs as a model needs to see them, wherever in a text they stand."""

import re

_HUNK = re.compile(r"^@@ -\d+(?:,\d+)? \+(\d{1,9})(?:,(\d{1,9}))? @@", re.MULTILINE)
_NEW_FILE = re.compile(r'^\+\+\+ "?(?:b/)?([^\t\r\n"]+)', re.MULTILINE)


def has_diff(text: str) -> bool:
    return bool(_HUNK.search(text))


def changed_paths(text: str) -> list[str]:
    return _NEW_FILE.findall(text)


def numbered(text: str) -> str:
    """Puts its number in the new file before each line of a hunk, since models miscount."""
    lines = text.split("\n")
    number = end = 0
    for index, line in enumerate(lines):
        if hunk := _HUNK.match(line):
            number = int(hunk[1])
            end = number + int(hunk[2] or 1)
        elif number >= end or line.startswith(("-", "\\")):
            continue
        # Chat clients strip the one space of an empty context line.
        elif line[:1] in ("+", " ", "", "\r"):
            lines[index] = f"{number}|{line}"
            number += 1
        else:
            end = 0
    return "\n".join(lines)
