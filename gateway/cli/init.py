"""`turnpost init`."""

import asyncio
import logging
import sys
from contextlib import chdir
from pathlib import Path
from typing import Annotated

import typer

from turnpost import logs
from turnpost.cli.options import ConfigOption
from turnpost.config import DEFAULT_FILE


def init(
    platform: Annotated[
        list[str] | None, typer.Option(help="A platform to add. May be repeated.", metavar="NAME")
    ] = None,
    model: Annotated[str, typer.Option(help="The model's id.", metavar="ID")] = "",
    name: Annotated[str, typer.Option("--name", help="The bot's name.", metavar="NAME")] = "",
    public_url: Annotated[
        str, typer.Option(help="Where webhooks reach this server.", metavar="URL")
    ] = "",
    settings: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            help="Answer a question, as in model.provider=bedrock. May be repeated. "
            "Give secrets as variables, such as TURNPOST_SLACK__TOKEN.",
            metavar="SECTION.NAME=VALUE",
        ),
    ] = None,
    no_input: Annotated[
        bool, typer.Option("--no-input", help="Ask nothing, as when there is no terminal.")
    ] = False,
    config: ConfigOption = DEFAULT_FILE,
) -> None:
    """Set up a platform and a model, or add one. Changes no value that is already set."""
    from turnpost.cli.config_files import ConfigFiles
    from turnpost.cli.interview import Interview

    flags: dict[str, dict[str, str]] = {
        "bot": {"name": name} if name else {},
        "server": {"public_url": public_url} if public_url else {},
        "model": {"name": model} if model else {},
    } | {each.lower(): {} for each in platform or ()}
    for assignment in settings or ():
        dotted, equals, value = assignment.partition("=")
        section, dot, setting = dotted.strip().lower().partition(".")
        if not (equals and dot):
            raise typer.BadParameter("write SECTION.NAME=VALUE", param_hint="--set")
        flags.setdefault(section, {})[setting] = value

    logs.configure(logging.ERROR)
    files = ConfigFiles.beside(config)
    interview = Interview(files, flags, interactive=sys.stdin.isatty() and not no_input)
    # Relative paths in answers start where those in the config do.
    with chdir(files.folder), asyncio.Runner() as runner:
        # `Runner.run` would keep Ctrl-C from reaching a prompt.
        complete = runner.get_loop().run_until_complete(interview.run())
    typer.echo(f"\n{_next_steps(config, interview.to_pair(), complete=complete)}")
    if not complete:
        raise typer.Exit(1)


def _next_steps(config: Path, to_pair: list[str], *, complete: bool) -> str:
    option = "" if config == DEFAULT_FILE else f" --config {config}"
    if not complete:
        return f"What worked is saved. Run `turnpost init{option}` again for the rest."
    steps = [f"Next, run `turnpost serve{option}`."]
    if to_pair:
        steps.append(
            f"It shows a pairing code for {' and one for '.join(to_pair)}. "
            "Send the bot its code there, and you become its admin."
        )
    return "\n".join([*steps, f"If the bot stays silent, `turnpost doctor{option}` says why."])
