"""A pull request's changes: as a diff cut to a budget, and as the lines that take comments."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from turnpost.adapters.github.payloads import ChangedFile

_HUNK = re.compile(r"^@@ -[\d,]+ \+(\d+)(?:,(\d+))? @@", re.MULTILINE)
_NAMED_FILES = 30
_SHORTEST_EXCERPT = 500


class Diff(NamedTuple):
    text: str
    left_out: list[str]


def has_line(file: ChangedFile, line: int) -> bool:
    """Whether the diff shows this line of the new version."""
    hunks = _HUNK.findall(file.patch or "")
    return any(int(start) <= line < int(start) + int(count or 1) for start, count in hunks)


def unified(file: ChangedFile) -> str:
    old, new = _one_line(file.previous_filename or file.filename), _one_line(file.filename)
    before = "/dev/null" if file.status == "added" else f"a/{old}"
    after = "/dev/null" if file.status == "removed" else f"b/{new}"
    patch = file.patch.removesuffix("\n") + "\n" if file.patch else ""
    return f"diff --git a/{old} b/{new}\n--- {before}\n+++ {after}\n{patch}"


def fit(files: Sequence[ChangedFile], budget: int) -> Diff:
    """Small files go first, so that a lock file cannot crowd out the code."""
    texts = {_one_line(file.filename): unified(file) for file in files}
    too_long = []
    for name in sorted(texts, key=lambda name: len(texts[name])):
        if len(texts[name]) <= budget:
            budget -= len(texts[name])
        else:
            too_long.append(name)
    left_over = {name: texts.pop(name) for name in too_long}

    shown, left_out = [*texts.values()], []
    if too_long and budget >= _SHORTEST_EXCERPT:
        name = too_long.pop(0)
        shown.append(left_over[name][:budget].rpartition("\n")[0] + "\n")
        left_out.append(f"The end of the diff of {name}, for length.")
    if too_long:
        left_out.append(f"For length, the diff of {_listed(too_long)}.")
    if opaque := [_one_line(f.filename) for f in files if not f.patch and f.status != "renamed"]:
        left_out.append(f"Binary, empty or too large for GitHub to show: {_listed(opaque)}.")
    return Diff("".join(shown), left_out)


def _listed(names: Sequence[str]) -> str:
    more = len(names) - _NAMED_FILES
    return ", ".join(names[:_NAMED_FILES]) + (f" and {more:,} more" if more > 0 else "")


def _one_line(name: str) -> str:
    return " ".join(name.splitlines())
