"""`turnpost parts`."""

from functools import partial
from typing import Annotated

import typer

from turnpost.cli.options import ConfigOption
from turnpost.cli.stored import JsonOption, counted, opened, show
from turnpost.config import DEFAULT_FILE
from turnpost.logs import Explained
from turnpost.messages import Json


def parts(
    retry: Annotated[str | None, typer.Option(help="Send this part again.", metavar="ID")] = None,
    retry_all: Annotated[bool, typer.Option("--retry-all", help="Send them all again.")] = False,
    json: JsonOption = False,
    config: ConfigOption = DEFAULT_FILE,
) -> None:
    """List the parts of replies that could not be posted, or send them again."""
    from turnpost.store import parts as failed
    from turnpost.store.people import as_json

    if (retry is not None) + retry_all + json > 1:
        raise typer.BadParameter("give only one of --retry, --retry-all and --json")
    with opened(config) as (store, runner):

        async def retry_one(part_id: str) -> int:
            if not await store.write(partial(failed.retry_part, part_id=part_id)):
                raise Explained(f"no failed part has the id {part_id!r}; see `turnpost parts`")
            return 1

        if retry is None and not retry_all:
            records = map(as_json, failed.all_failed_parts(store.database))
            show(records, None if json else _line, nothing="No part has failed.")
        else:
            count = runner.run(failed.retry_all(store) if retry is None else retry_one(retry))
            typer.echo(f"Queued {counted(count, 'part')} for the gateway to send.")


def _line(part: Json) -> str:
    return f"{part['at']}  {part['id']}  {part['conversation']}  {part['error']}"
