"""The `turnpost` command. Each subcommand imports what it needs when it runs."""

import typer

from turnpost.cli import audit, copies, doctor, init, parts, people, route, serve
from turnpost.logs import Explained

app = typer.Typer(
    help="Put a team's LLM agents on Telegram, Slack and GitHub.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (init.init, serve.serve, serve.chat, doctor.doctor, route.route):
    app.command()(command)
for stored in (
    audit.audit,
    parts.parts,
    copies.backup,
    copies.move,
    people.export,
    people.erase,
    people.admins,
):
    app.command(rich_help_panel="Commands on the store")(stored)


def main() -> None:
    try:
        app()
    except Explained as error:
        raise SystemExit(f"turnpost: {error}") from None
