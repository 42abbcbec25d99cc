"""`turnpost route --json` and `turnpost chat`, given one line at a time through a pipe."""

import json
from functools import partial

from benchmarks import texts
from benchmarks.load import Load
from benchmarks.process import Process, running
from benchmarks.run import Run, print_header, print_row
from benchmarks.world import ALL_AGENTS, World


async def measure(run: Run) -> None:
    print_header(
        "Commands, with all built-in agents",
        ["Command", "Input"],
        ["First answer, s", "Later ones, median ms", "CPU-ms each", "Peak MB"],
    )
    for command, ask in {"route --json": _route, "chat": _chat}.items():
        for size in (texts.SMALL, texts.LARGE):
            async with (
                World(run, "sqlite", config=ALL_AGENTS) as world,
                running(world, *command.split(), piped=True) as process,
            ):
                world.size, load = size, Load(world, process, partial(ask, process))
                await load.round(0, 1)
                first, seconds = process.age(), 0.1 if run.quick else 1
                await load.round(seconds, 1)  # `chat` loads the local tier meanwhile
                later = await load.round(seconds, 1)
                figures = first, later.median_ms, later.cpu_ms, process.peak_mb
                print_row(f"`{command}`", size.name, *figures)


async def _route(process: Process, world: World, _: int) -> None:
    request = {"messages": [{"role": "user", "content": world.write()[1]}]}
    await process.write_line(json.dumps(request))
    if not json.loads(decision := await process.read_line())["agent"]:
        raise AssertionError(f"no agent was chosen: {decision}")


async def _chat(process: Process, world: World, _: int) -> None:
    number, text = world.write()
    await process.write_line(text)
    while number not in texts.answered_in(await process.read_line()):
        pass
