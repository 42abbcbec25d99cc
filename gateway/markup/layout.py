"""Mends the fences, lists, formulas and tables that models lay out a little wrong."""

import re
from collections.abc import Iterator

_OPENER = re.compile(r"( {0,32}+(?:(?:[-*+]|\d{1,9}[.)]) {1,4}+)?)(```++) *+([^`]*+)")
_LATE_OPENER = re.compile(r"( *+)([^`>]*:) *+(```[\w+#-]*+)")
_LATE_CLOSER = re.compile(r"[^`>][^`]*+```")
_NUMBER = re.compile(r"\d{1,9}[.)] ")
_SUBITEM = re.compile(r"  +[-*+] ")
_DELIMITERS = re.compile(r"( *+)\|((?: *+:?-++:? *+\|)++) *+")
_CELL_EDGE = re.compile(r"(?<!\\)\|")
_SUSPECT = re.compile(r"\n(?:---|```m| *+\| *+:?-|  [-*+] |\d\d++[.)] | *+(?:\$\$|\\\]))")
_FORMULA_ENDS = {"$$": "$$", "\\[": "\\]"}
_LONGEST_FORMULA = 40  # lines
_SENTENCE_ENDS = (".", "!", "?", "。", "**")


def mended(source: str) -> str:
    # Between tildes, backticks are no fence, and code must stay as it is.
    if not _may_be_sloppy(source) or "~~~" in source:
        return source
    lines = source.split("\n")
    prose = list(_mend_fences(lines)) if "```" in source else range(len(lines))
    in_formula = False
    for at in prose:
        line = lines[at]
        if not in_formula and (end := _FORMULA_ENDS.get(line.strip())) and line[:4] != "    ":
            _fence_formula(lines, at, end)
        in_formula ^= lines[at].count("$$") % 2 == 1
        if line[:1].isdigit():
            _nest_subitems(lines, at)
        elif at and "--" in line:
            if line == "---" and lines[at - 1].endswith(_SENTENCE_ENDS):
                lines[at] = "\n---"  # a rule, which would make a heading of the paragraph above
            elif delimiters := _DELIMITERS.fullmatch(line):
                _mend_table(lines, at, delimiters)
    return "\n".join(lines)


def _may_be_sloppy(source: str) -> bool:
    """Spares most replies the walk through their lines."""
    return _SUSPECT.search(source) is not None or (
        "`" in source and source.count("```") > source.count("\n```")
    )


def _mend_fences(lines: list[str]) -> Iterator[int]:
    """Yields the number of each line outside code."""
    fences = [at for at, line in enumerate(lines) if "```" in line]
    done = 0
    for index, start in enumerate(fences):
        if start < done:
            continue
        lead, line = "", lines[start]
        if (late := _LATE_OPENER.fullmatch(line)) and _is_bare(lines, fences, index + 1):
            lead, line = f"{late[1]}{late[2]}\n", late[1] + late[3]
        if opener := _OPENER.fullmatch(line):
            yield from range(done, start)
            lines[start] = line
            done = _mend_block(lines, fences, index, opener)
            lines[start] = lead + lines[start]
    yield from range(done, len(lines))


def _is_bare(lines: list[str], fences: list[int], index: int) -> bool:
    return index < len(fences) and not lines[fences[index]].strip(" `")


def _mend_block(lines: list[str], fences: list[int], first: int, opener: re.Match[str]) -> int:
    """Ends a code block where its writer meant to, and returns the number of the next line."""
    marker, fence, language = opener.groups()
    start, margin, depth, longer = fences[first], " " * len(marker), 0, ""
    for index in range(first + 1, len(fences)):
        at = fences[index]
        line = lines[at].strip()
        if line.startswith(fence) and lines[at].startswith(f"{margin}    "):
            continue  # an example in a docstring
        if line.startswith(fence) and not line.strip("`"):
            if depth:
                depth -= 1
                continue
            _indent(lines, start + 1, at, margin)
            lines[start] = f"{marker}{fence}{longer}{language}"
            lines[at] = f"{margin}{line}{longer}"
            return at + 1
        if language in ("markdown", "md"):
            # A document that holds code needs a longer fence than that code's.
            if line.startswith(fence) and line[len(fence)].isalpha():
                depth, longer = depth + 1, "`"
        elif fence == "```" and _LATE_CLOSER.fullmatch(line):
            if _is_bare(lines, fences, index + 1):
                continue
            _indent(lines, start + 1, at + 1, margin)
            lines[at] = f"{lines[at].rstrip(' `')}\n{margin}{fence}"
            return at + 1
    return len(lines)


def _indent(lines: list[str], start: int, end: int, margin: str) -> None:
    """Code further left than its fence would end the list item, and show as prose."""
    code = lines[start:end]
    if margin and any(line.strip() and not line.startswith((margin, "\t")) for line in code):
        lines[start:end] = [margin + line for line in code]


def _nest_subitems(lines: list[str], at: int) -> None:
    """Two spaces put a bullet under a bullet, but are too few to put it under a number."""
    number = _NUMBER.match(lines[at])
    subitem = number and at + 1 < len(lines) and _SUBITEM.match(lines[at + 1])
    if number and subitem and (lack := number.end() - subitem.end() + len("- ")) > 0:
        for below in range(at + 1, len(lines)):
            if lines[below][:2].strip():
                break
            lines[below] = " " * lack + lines[below].replace("\n", "\n" + " " * lack)


def _fence_formula(lines: list[str], at: int, end: str) -> None:
    """As prose, its `=` would make a heading and its `+` a bullet. GitHub typesets this fence."""
    for below in range(at + 1, min(at + _LONGEST_FORMULA, len(lines))):
        if not (line := lines[below].strip()) or "```" in line:
            return
        if line == end:
            margin = lines[at].rstrip()[:-2]
            _indent(lines, at + 1, below, margin)
            lines[at], lines[below] = f"{margin}```math", f"{margin}```"
            return


def _mend_table(lines: list[str], at: int, delimiters: re.Match[str]) -> None:
    margin, header = delimiters[1], lines[at - 1].rstrip()
    if not (header.startswith(f"{margin}|") and header.endswith("|")):
        return
    # With one delimiter too many or too few, it would be no table.
    columns, given = len(_CELL_EDGE.findall(header)) - 1, delimiters[2].split("|")[:-1]
    if len(given) != columns > 0:
        lines[at] = f"{margin}|{'|'.join([*given, *['---'] * columns][:columns])}|"
    for below in range(at + 1, len(lines)):
        if _DELIMITERS.fullmatch(lines[below]):
            break
        if "|" not in lines[below]:
            if lines[below][:1].isalpha() or lines[below].startswith("*"):
                lines[below] = f"\n{lines[below]}"  # or the sentence would be one more row
            break
