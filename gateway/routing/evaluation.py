"""Reads messages that a user has labelled, and sums up how they were routed."""

import csv
import io
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec
from msgspec import UNSET, Struct, UnsetType
from msgspec.structs import replace
from rich.table import Column, Table
from rich.text import Text

from turnpost.foreign import read_json

SILENT, NOBODY = "(silent)", "(none)"
WITHOUT_MODEL = ("rule", "pattern", "local")
_TEXT_COLUMNS = ("text", "message")


class Label(Struct, frozen=True):
    agent: str | UnsetType | None = UNSET
    """None if no agent is meant for the message."""
    should_respond: bool | UnsetType = UNSET


class _Line(Label, frozen=True):
    text: str | None = None
    messages: list[object] | None = None
    expect: Label | None = None


class Case(NamedTuple):
    line: int
    request: bytes
    label: Label


class BadLine(NamedTuple):
    line: int
    cause: str


class Outcome(NamedTuple):
    label: Label
    agent: str | None
    """None if the gate said no."""
    tier: str


def private_message(text: str) -> bytes:
    return msgspec.json.encode({"messages": [{"role": "user", "content": text}]})


def read_cases(content: str, agents: Sequence[str]) -> Iterator[Case | BadLine]:
    """JSON lines, or else CSV. Raises ValueError if it is neither."""
    spelling = {name.casefold(): name for name in agents}
    for case in _json_cases(content) if content.lstrip().startswith("{") else _csv_cases(content):
        match case:
            case Case(label=Label(agent=str(name))) if name.casefold() in spelling:
                yield case._replace(label=replace(case.label, agent=spelling[name.casefold()]))
            case Case(label=Label(agent=str(name))):
                yield BadLine(case.line, f"there is no agent {name!r}; use {', '.join(agents)}")
            case _:
                yield case


def _json_cases(content: str) -> Iterator[Case | BadLine]:
    for number, text in enumerate(content.split("\n"), 1):
        if not text.strip():
            continue
        try:
            line = read_json(text.encode(), _Line)
        except ValueError as error:
            yield BadLine(number, str(error))
            continue
        label = line.expect or Label(line.agent, line.should_respond)
        if label == Label():
            yield BadLine(number, 'there is no label; add "agent" or "should_respond"')
        elif line.text is None and line.messages is None:
            yield BadLine(number, 'there is no message; add "text" or "messages"')
        else:
            request = text.encode() if line.text is None else private_message(line.text)
            yield Case(number, request, label)


def _csv_cases(content: str) -> Iterator[Case | BadLine]:
    for delimiter in ",;\t|":
        rows = csv.reader(io.StringIO(content), delimiter=delimiter, skipinitialspace=True)
        try:
            for row in rows:
                header = [cell.strip().lower() for cell in row]
                columns = [header.index(name) for name in _TEXT_COLUMNS if name in header]
                if columns and "agent" in header:
                    for cells in rows:
                        if any(map(str.strip, cells)):
                            yield _csv_case(rows.line_num, cells, header, columns[0])
                    return
        except csv.Error as error:
            raise ValueError(f"line {rows.line_num}: {error}") from None
    raise ValueError("write JSON lines, or CSV with the columns text and agent")


def _csv_case(line: int, cells: list[str], header: list[str], text_column: int) -> Case | BadLine:
    if any(cells[len(header) :]):
        return BadLine(line, "there are too many cells; put the text between double quotes")
    if len(cells) <= max(text_column, header.index("agent")):
        return BadLine(line, "a cell is missing; leave the agent's empty if none is meant")
    cells = [cell.strip() for cell in cells]
    if not cells[text_column]:
        return BadLine(line, "there is no text")
    label = Label(cells[header.index("agent")] or None)
    return Case(line, private_message(cells[text_column]), label)


def confusion(outcomes: Sequence[Outcome]) -> Table:
    """A row for each label. Agents are numbered, so that many of them fit side by side."""
    counts = Counter(
        (label.agent or NOBODY, agent or SILENT if tier != "default" else NOBODY)
        for label, agent, tier in outcomes
        if label.agent is not UNSET
    )
    names = sorted({name for pair in counts for name in pair}, key=lambda n: (n[0] == "(", n))
    numbers = [Column(str(at), justify="right") for at in range(1, len(names) + 1)]
    table = Table(Column("label \\ routed to", no_wrap=True), *numbers, box=None, pad_edge=False)
    for at, wanted in enumerate(names, 1):
        table.add_row(
            Text(f"{at:>2} {wanted}"), *(str(counts[wanted, got] or ".") for got in names)
        )
    return table


def summary(outcomes: Sequence[Outcome]) -> Iterator[str]:
    if owned := [o for o in outcomes if isinstance(o.label.agent, str)]:
        decided = [o for o in owned if o.tier in WITHOUT_MODEL]
        yield f"Right agent: {_share([o.agent == o.label.agent for o in owned])}"
        yield f"Decided with no model: {_share([o.tier in WITHOUT_MODEL for o in owned])}"
        yield f"Right among those: {_share([o.agent == o.label.agent for o in decided])}"
    if strays := [o.tier in WITHOUT_MODEL for o in outcomes if o.label.agent is None]:
        yield f"Meant for no agent, yet taken with no model: {_share(strays)}"
    gated = [o for o in outcomes if o.label.should_respond is not UNSET]
    if pairs := [(bool(o.label.should_respond), o.agent is not None) for o in gated]:
        yield f"Gate precision: {_share([wanted for wanted, spoke in pairs if spoke])}"
        yield f"Gate recall: {_share([spoke for wanted, spoke in pairs if wanted])}"


def _share(flags: Sequence[bool]) -> str:
    return f"{sum(flags)} of {len(flags)} ({sum(flags) / len(flags):.1%})" if flags else "none"
