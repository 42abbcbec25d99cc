"""`turnpost route`: what the gate and the router would decide, with no agent run."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypedDict

import typer

from turnpost.cli.options import ConfigOption
from turnpost.config import DEFAULT_FILE

if TYPE_CHECKING:
    from turnpost.contracts.agent import Agent

LONG_FILE = 100
"""Cases from which a progress bar is shown."""


class Answer(TypedDict):
    should_respond: bool
    agent: str | None
    tier: str
    reasoning: str


type Decide = Callable[[bytes], Answer]
"""Takes a chat request, and raises ValueError if it is a bad one."""


def route(
    message: Annotated[list[str] | None, typer.Argument(help="A message to route.")] = None,
    json: Annotated[
        bool,
        typer.Option("--json", help="Print JSON. With no message, read chat requests from stdin."),
    ] = False,
    labelled: Annotated[
        Path | None,
        typer.Option(
            "--eval",
            help="Score routing on labelled messages, as CSV or JSON lines.",
            metavar="FILE",
            exists=True,
            dir_okay=False,
        ),
    ] = None,
    config: ConfigOption = DEFAULT_FILE,
) -> None:
    """Show which agent would answer a message, and why."""
    if bool(message or json) == bool(labelled):
        raise typer.BadParameter("give a message or --json, or else --eval FILE")
    with _deciding(config) as (decide, agents):
        if labelled:
            bad_lines = _evaluate(labelled, decide, agents)
        elif message:
            bad_lines = _route_one(" ".join(message), decide, json=json)
        else:
            bad_lines = _route_lines(decide)
    if bad_lines:
        raise typer.Exit(1)


@contextmanager
def _deciding(config: Path) -> Iterator[tuple[Decide, tuple[Agent, ...]]]:
    import asyncio

    from turnpost import logs
    from turnpost.config import load
    from turnpost.contracts.agent import Bot
    from turnpost.http import Http
    from turnpost.models import connect
    from turnpost.routing import Gate, Router, load_agents, parse_chat_request

    logs.configure()
    settings = load(config)
    agents = load_agents(settings)
    bot = Bot(settings.bot.name, settings.bot.description)
    gate, router = Gate(bot, agents, settings.model.router_name), Router(agents, settings)
    http = Http()
    model = connect(settings.model, http)

    async def decide(request: bytes) -> Answer:
        event, history = parse_chat_request(request, bot.name)
        verdict = await gate.decide(event, history, model, listening=False)
        if not verdict.should_respond:
            return Answer(
                should_respond=False, agent=None, tier="gate", reasoning=verdict.reasoning
            )
        # Every agent takes part, whatever its `allow`: the caller can read the config anyway.
        decision = await router.route(event, history, agents, model)
        reasoning = decision.reason if event.private else f"{verdict.reasoning}; {decision.reason}"
        return Answer(
            should_respond=True, agent=decision.agent.name, tier=decision.tier, reasoning=reasoning
        )

    with asyncio.Runner() as runner:
        try:
            runner.run(router.start())
            runner.run(router.ready())
            yield lambda request: runner.run(decide(request)), agents
        finally:
            router.close()
            runner.run(http.close())


def _route_one(text: str, decide: Decide, *, json: bool) -> int:
    from turnpost.routing.evaluation import private_message

    try:
        answer = decide(private_message(text))
    except ValueError as error:
        return _report("the message", error)
    if json:
        _print_json(answer)
    else:
        typer.echo(f"{answer['agent']} ({answer['tier']}): {answer['reasoning']}")
    return 0


def _route_lines(decide: Decide) -> int:
    from codecs import BOM_UTF8

    bad_lines = 0
    for number, line in enumerate(sys.stdin.buffer, 1):
        try:
            if request := line.removeprefix(BOM_UTF8).strip():
                _print_json(decide(request))
        except ValueError as error:
            bad_lines += _report(f"line {number}", error)
    return bad_lines


def _evaluate(file: Path, decide: Decide, agents: tuple[Agent, ...]) -> int:
    from rich.console import Console
    from rich.progress import track

    from turnpost.routing.evaluation import BadLine, Outcome, confusion, read_cases, summary

    try:
        cases = list(read_cases(file.read_text(encoding="utf-8-sig"), [a.name for a in agents]))
    except UnicodeDecodeError:
        return _report(str(file), "this is not UTF-8; save it as UTF-8")
    except ValueError as error:
        return _report(str(file), error)

    outcomes, bad_lines, stderr = [], 0, Console(stderr=True)
    quiet = len(cases) < LONG_FILE or not stderr.is_terminal
    for case in track(cases, "Routing", console=stderr, transient=True, disable=quiet):
        try:
            if isinstance(case, BadLine):
                raise ValueError(case.cause)
            answer = decide(case.request)
            outcomes.append(Outcome(case.label, answer["agent"], answer["tier"]))
        except ValueError as error:
            bad_lines += _report(f"{file}, line {case.line}", error)
    if not outcomes:
        return _report(str(file), "there is no labelled message")
    if (table := confusion(outcomes)).rows:
        # Wide enough for any table, since a narrow one would cut its figures short.
        Console(width=10_000).print(table, "")
    typer.echo("\n".join(summary(outcomes)))
    return bad_lines


def _print_json(answer: Answer) -> None:
    import msgspec

    typer.echo(msgspec.json.encode(answer))


def _report(place: str, cause: object) -> int:
    typer.echo(f"{place}: {cause}", err=True)
    return 1
