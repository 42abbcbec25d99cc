"""From starting `turnpost serve` to a 200 from `/readyz`, and to the first reply."""

from statistics import median

from benchmarks.load import Load, by_webhook
from benchmarks.process import serving
from benchmarks.run import DATABASES, Run, print_header, print_row
from benchmarks.world import ALL_AGENTS, World
from turnpost.messages import Json
from turnpost.testing import FakeGitHub, FakePlatform, FakeSlack, FakeTelegram

_SETUPS: dict[str, tuple[list[type[FakePlatform]], Json]] = {
    "Slack, one agent": ([FakeSlack], {}),
    "All platforms and agents": ([FakeSlack, FakeTelegram, FakeGitHub], ALL_AGENTS),
}


async def measure(run: Run) -> None:
    print_header(
        "Start-up",
        ["Database", "Setup", "Start"],
        ["Ready, s", "CPU-s by then", "First reply, s", "Peak MB by then"],
    )
    for database in run.databases:
        for name, (fakes, config) in _SETUPS.items():
            async with World(run, database, *(fake() for fake in fakes), config=config) as world:
                print_row(DATABASES[database], name, "first", *await _start(world))
                later = [await _start(world) for _ in range(run.scaled(3))]
                medians = map(median, zip(*later, strict=True))
                print_row(DATABASES[database], name, "later", *medians)


async def _start(world: World) -> tuple[float, float, float, int]:
    async with serving(world) as gateway:
        ready, cpu = gateway.age(), gateway.cpu_seconds()
        await Load(world, gateway, by_webhook).round(0, 1)
        figures = ready, cpu, gateway.age(), gateway.peak_mb
        # Or the next start would begin with this one's unfinished work.
        gateway.child.terminate()
        await gateway.child.wait()
    return figures
