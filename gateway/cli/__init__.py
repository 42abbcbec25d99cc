"""The `turnpost` command. Each subcommand imports what it needs when it runs."""

import typer

from turnpost.cli import route, serve
from turnpost.logs import Explained

app = typer.Typer(
    help="Put a team's LLM agents on Telegram, Slack and GitHub.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (serve.serve, serve.chat, route.route):
    app.command()(command)


def main() -> None:
    try:
        app()
    except Explained as error:
        raise SystemExit(f"turnpost: {error}") from None
