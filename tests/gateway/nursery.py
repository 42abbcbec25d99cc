"""Forks a gateway for each line of input, so that tests can kill many without importing anew.

Prints `PID URL` when one listens, and its exit status when it has ended.
"""

import asyncio
import json
import os
import signal
import sys
from pathlib import Path

from turnpost import Agent, app, logs, tool
from turnpost.config import adapter_type, validate
from turnpost.core import Gateway
from turnpost.store.sqlite import Sqlite


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def effect(name):
    with Path("effects").open("a") as effects:
        print(name, file=effects)


@tool(requires_approval=True)
async def restart(name: str) -> str:
    effect(name)
    return f"{name} is up"


class Ops(Agent):
    tools = (restart,)

    async def run(self, context):
        if context.event.text == "poison":
            effect("poison")
            await context.ask()
            die()
        return await context.ask()


def die_at_commit(number, after):
    """Counts the commits that change something."""
    commit, changes = Sqlite.commit, [0]

    async def fatal_commit(database):
        if (total := database._connected().total_changes) != changes[-1]:
            changes.append(total)
        fatal = len(changes) > number
        if after or not fatal:
            await commit(database)
        if fatal:
            die()

    Sqlite.commit = fatal_commit


async def serve(settings):
    gateway = Gateway(validate(settings, Path.cwd()), [Ops()], announce=lambda _: None)
    stop = asyncio.create_task(app.signalled())
    async with app.listening(gateway) as url:
        print(os.getpid(), url, flush=True)
        await stop


def live(folder, settings, fate):
    os.chdir(folder)
    logs.configure(stream=Path(os.devnull).open("w"))  # noqa: SIM115
    if fate:
        die_at_commit(**fate)
    app.run(serve(settings))


if __name__ == "__main__":
    for name in ("slack", "github"):
        adapter_type(name)
    for line in sys.stdin:
        if not (child := os.fork()):
            live(*json.loads(line))
            os._exit(0)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
