"""`turnpost doctor`."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from turnpost import logs
from turnpost.cli.options import ConfigOption
from turnpost.config import DEFAULT_FILE
from turnpost.secrets import redact


def doctor(
    config: ConfigOption = DEFAULT_FILE,
    timeout: Annotated[float, typer.Option(help="Seconds that each check may take.", min=0)] = 20,
) -> None:
    """Check the config, agents, database, platforms, models and MCP servers. Changes nothing."""
    from turnpost import app

    logs.configure(logging.ERROR)
    app.run(report(config, timeout))


async def report(config: Path, timeout: float) -> None:
    from turnpost.cli.checks import examine

    findings = await examine(config, timeout)
    for finding in findings:
        mark = typer.style("FAIL", "red") if finding.fix else typer.style("ok  ", "green")
        typer.echo(redact(f"{mark}  {finding.subject}: {finding.detail}"))
        if finding.fix:
            typer.echo(redact(f"      fix: {finding.fix}"))
    if failed := sum(bool(finding.fix) for finding in findings):
        typer.echo(f"\n{failed} of {len(findings)} checks failed.")
        raise typer.Exit(1)
    typer.echo("\nAll is well.")
