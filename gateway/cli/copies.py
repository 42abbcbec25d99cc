"""`turnpost backup` and `turnpost move`."""

from pathlib import Path
from typing import Annotated

import typer

from turnpost.cli.options import ConfigOption
from turnpost.cli.stored import counted, opened
from turnpost.config import DEFAULT_FILE


def backup(
    file: Annotated[Path, typer.Argument(help="A file that does not exist yet.")],
    config: ConfigOption = DEFAULT_FILE,
) -> None:
    """Copy the SQLite database to a new file. The gateway may keep running."""
    from turnpost.store.copies import back_up

    # Of any revision, since the time to take a backup is just before an upgrade.
    with opened(config, current=False) as (store, _):
        back_up(store.database, file)
    typer.echo(f"Backed up {store.database.label} to {file}.")


def move(
    url: Annotated[str, typer.Argument(help="An empty database: postgresql://user@host/name")],
    config: ConfigOption = DEFAULT_FILE,
) -> None:
    """Copy the SQLite database into PostgreSQL. Stop the gateway first."""
    from turnpost.store import copies
    from turnpost.store.schema import database_at

    if not url.startswith("postgres"):
        raise typer.BadParameter("write postgresql://user:password@host/name")
    with opened(config) as (store, runner):
        target = database_at(url, Path())
        try:
            rows = copies.move(store.database, target)
        finally:
            runner.run(target.close())
    typer.echo(
        f"Copied {counted(rows, 'row')} to {target.label}. Set database_url to it and start the "
        f"gateway.\n{store.database.label} is unchanged. Delete it once all is well: serving from "
        "it again would repeat its unfinished work."
    )
