"""`turnpost export`, `turnpost erase` and `turnpost admins`."""

from typing import Annotated

import typer

from turnpost.cli.options import ConfigOption
from turnpost.cli.stored import JsonOption, PersonArgument, counted, opened, qualified, show
from turnpost.config import DEFAULT_FILE
from turnpost.logs import Explained
from turnpost.messages import Json

_IDS = "If you expected some, check the id: as in `allow`, it has no @ and is no display name."


def export(person: PersonArgument, config: ConfigOption = DEFAULT_FILE) -> None:
    """Print what is stored about one person, as JSON lines."""
    from turnpost.store.people import records_of

    with opened(config) as (store, _):
        nothing = f"Nothing is stored about {person}. {_IDS}"
        show(records_of(store.database, person), None, nothing=nothing)


def erase(
    person: PersonArgument,
    arguments: Annotated[
        bool,
        typer.Option("--arguments", help="Also erase their calls' arguments in the audit trail."),
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    config: ConfigOption = DEFAULT_FILE,
) -> None:
    """Erase one person's messages and the replies to them. The gateway may keep running."""
    from turnpost.store.erasure import Erasure

    with opened(config) as (store, runner):
        erasure = Erasure(store, person)
        conversations, calls = len(runner.run(erasure.conversations())), runner.run(erasure.calls())
        what = f"the text of {person} in {counted(conversations, 'conversation')}"
        their_arguments = f"the arguments of {counted(calls, 'tool call')}"
        if arguments:
            what += f", and {their_arguments}"
        if not yes and (conversations or (arguments and calls)):
            typer.confirm(f"Erase {what}? This cannot be undone.", abort=True)
        # Even with nothing found, since an earlier run may have stopped short of scrubbing.
        runner.run(erasure.carry_out(arguments=arguments))

    if conversations or (arguments and calls):
        typer.echo(f"Erased {what}.")
    else:
        typer.echo(f"No text of {person} is stored. {_IDS}")
    typer.echo(
        "What stays: the audit trail, token counts, any pairing as admin, what other people "
        "quoted, the posts on the platform, and backups."
    )
    if calls and not arguments:
        typer.echo(f"The audit trail has {their_arguments} of theirs; --arguments erases those.")


def admins(
    remove: Annotated[
        str | None,
        typer.Option(help="End this person's pairing.", parser=qualified, metavar="PLATFORM:ID"),
    ] = None,
    json: JsonOption = False,
    config: ConfigOption = DEFAULT_FILE,
) -> None:
    """List the admins who were paired by a code, or remove one."""
    from turnpost.store.people import paired_admins, unpair

    with opened(config) as (store, runner):
        if remove is None:
            paired = paired_admins(store.database)
            show(paired, None if json else _line, nothing="Nobody is paired.")
        elif runner.run(unpair(store, remove)):
            typer.echo(f"{remove} is no longer paired. The config's own lists still apply.")
        else:
            raise Explained(f"{remove} is not paired; see `turnpost admins`")


def _line(admin: Json) -> str:
    return f"{admin['at']}  {admin['person']}  {admin['name']}"
