"""The real `turnpost` command in a process of its own, so that its costs can be told apart."""

import asyncio
import os
import sysconfig
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from subprocess import PIPE

import psutil

from benchmarks.world import World
from turnpost.http import NetworkError
from turnpost.testing.server import PATIENCE

_COMMAND = Path(sysconfig.get_path("scripts"), "turnpost")


class Process:
    def __init__(self, child: asyncio.subprocess.Process) -> None:
        self.child, self.began = child, time.perf_counter()
        self.peak_mb = 0
        """The most resident memory seen, looking twenty times a second."""
        self._watched = psutil.Process(child.pid)

    def cpu_seconds(self) -> float:
        times = self._watched.cpu_times()
        return float(times.user + times.system)

    def age(self) -> float:
        return time.perf_counter() - self.began

    async def write_line(self, line: str) -> None:
        assert self.child.stdin
        self.child.stdin.write(f"{line}\n".encode())
        await self.child.stdin.drain()

    async def read_line(self) -> str:
        assert self.child.stdout
        return (await self.child.stdout.readuntil()).decode()

    async def watch_memory(self) -> None:
        with suppress(psutil.NoSuchProcess):
            while True:
                self.peak_mb = max(self.peak_mb, self._watched.memory_info().rss // 10**6)
                await asyncio.sleep(0.05)


def isolate_environment() -> None:
    """Keep the developer's own tokens and proxy from the gateways that are started from here."""
    for name in [name for name in os.environ if name.upper().startswith("TURNPOST_")]:
        del os.environ[name]
    exempt = os.environ.get("no_proxy") or os.environ.get("NO_PROXY", "")
    os.environ["no_proxy"] = f"127.0.0.1,{exempt}"


@asynccontextmanager
async def running(world: World, *arguments: str, piped: bool = False) -> AsyncIterator[Process]:
    """Its logs go to a file, whose end is added to any error."""
    with (log := world.folder / "log").open("ab") as output:
        child = await asyncio.create_subprocess_exec(
            _COMMAND,
            *arguments,
            cwd=world.folder,
            stdin=PIPE,
            stdout=PIPE if piped else output,
            stderr=output,
        )
    process = Process(child)
    watcher = asyncio.create_task(process.watch_memory())
    try:
        yield process
    except Exception as error:
        error.add_note(end_of(log))
        raise
    finally:
        watcher.cancel()
        with suppress(ProcessLookupError):
            child.kill()
        await child.wait()


@asynccontextmanager
async def serving(world: World) -> AsyncIterator[Process]:
    async with running(world, "serve") as process:
        await until_ready(world, lambda: process.child.returncode is None)
        yield process


async def until_ready(world: World, is_alive: Callable[[], bool]) -> None:
    async with asyncio.timeout(PATIENCE):
        while is_alive():
            with suppress(NetworkError):
                if (await world.http.request("GET", f"{world.url}/readyz")).status == 200:
                    return
            await asyncio.sleep(0.01)
    raise AssertionError("the gateway ended before it was ready")


def end_of(log: Path) -> str:
    return f"The gateway's log ends:\n{log.read_text(errors='replace')[-2000:]}"
