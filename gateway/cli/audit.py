"""`turnpost audit`."""

import re
import time
from datetime import UTC, datetime
from enum import StrEnum, auto
from json import dumps
from typing import Annotated

import typer

from turnpost.cli.options import ConfigOption
from turnpost.cli.stored import JsonOption, opened, qualified, show
from turnpost.config import DEFAULT_FILE
from turnpost.messages import Json

_SECONDS = {"m": 60, "h": 3600, "d": 24 * 3600}
_INTERNAL = ("step", "post", "shown_at")


class State(StrEnum):
    WAITING = auto()
    APPROVED = auto()
    DENIED = auto()
    EXPIRED = auto()
    CANCELLED = auto()
    RUNNING = auto()
    READING = auto()
    DONE = auto()
    FAILED = auto()
    UNKNOWN = auto()


def _moment(written: str) -> float:
    if age := re.fullmatch(r"(\d{1,9})([mhd])", written):
        return time.time() - int(age[1]) * _SECONDS[age[2]]
    try:
        moment = datetime.fromisoformat(written)
    except ValueError:
        raise typer.BadParameter(
            "write a time such as 2027-01-05 or 2027-01-05T09:30+01:00, or an age: 30m, 12h, 7d"
        ) from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def audit(
    person: Annotated[
        str | None,
        typer.Option(help="Who asked or decided.", parser=qualified, metavar="PLATFORM:ID"),
    ] = None,
    tool: Annotated[str | None, typer.Option(metavar="NAME")] = None,
    agent: Annotated[str | None, typer.Option(metavar="NAME")] = None,
    conversation: Annotated[
        str | None, typer.Option(help="A channel's includes its threads.", metavar="KEY")
    ] = None,
    state: Annotated[list[State] | None, typer.Option(help="May be repeated.")] = None,
    since: Annotated[
        float | None,
        typer.Option(help="An ISO time (UTC), or an age: 7d.", parser=_moment, metavar="TIME"),
    ] = None,
    until: Annotated[
        float | None, typer.Option(help="Only calls before it.", parser=_moment, metavar="TIME")
    ] = None,
    json: JsonOption = False,
    config: ConfigOption = DEFAULT_FILE,
) -> None:
    """List tool calls, oldest first: who asked, who approved, what ran and how it ended."""
    from turnpost.store.people import as_json
    from turnpost.store.reports import audit_trail

    with opened(config) as (store, _):
        calls = audit_trail(
            store.database,
            person=person,
            tool=tool,
            agent=agent,
            conversation=conversation,
            states=[each.value for each in state or ()],
            since=since,
            until=until,
        )
        records = (
            {name: value for name, value in as_json(call).items() if name not in _INTERNAL}
            for call in calls
        )
        show(records, None if json else _line, nothing="No tool call matches.")


def _line(call: Json) -> str:
    decision = ""
    if call["decided_by"]:
        verb = "denied" if call["state"] == State.DENIED else "approved"
        decision = f", {verb} by {call['decided_by']}"
    arguments = call["arguments"]
    # The arguments come last, where they cannot pass for another field.
    return (
        f"{call['at']}  {call['state']:9}  {call['person']} in {call['conversation']}{decision}  "
        f"{call['agent']}: {call['tool']} "
        f"{'(erased)' if arguments is None else dumps(arguments, ensure_ascii=False)}"
    )
