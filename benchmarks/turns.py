"""Whole turns through each way in, from the message to the last part of its reply.

The fakes share the machine and cost more than the gateway, so they bound the turns a second. The
CPU time and memory are those of the gateway's process alone, without PostgreSQL's.
"""

from pathlib import Path
from typing import NamedTuple

from benchmarks import texts
from benchmarks.load import IN_FLIGHT, Ask, Load, by_api_chat, by_api_send, by_listening, by_webhook
from benchmarks.process import serving
from benchmarks.run import DATABASES, Run, print_header, print_row
from benchmarks.world import World
from turnpost.messages import Json
from turnpost.testing import FakeGitHub, FakePlatform, FakeSlack, FakeTelegram

_TOOL_AGENT = {"builtin_agents": [], "agent_paths": [str(Path(__file__).parent / "data/agents")]}


class Way(NamedTuple):
    platform: type[FakePlatform]
    ask: Ask
    config: Json | None = None


WAYS = {
    "Slack webhook": Way(FakeSlack, by_webhook),
    "Slack Socket Mode": Way(FakeSlack, by_listening),
    "Telegram webhook": Way(FakeTelegram, by_webhook),
    "Telegram polling": Way(FakeTelegram, by_listening),
    "GitHub webhook": Way(FakeGitHub, by_webhook),
    "`/api/chat`": Way(FakeSlack, by_api_chat),
    "`/api/send` to Slack": Way(FakeSlack, by_api_send),
    "Slack webhook, one tool call": Way(FakeSlack, by_webhook, _TOOL_AGENT),
}


async def measure(run: Run) -> None:
    for database in run.databases:
        print_header(
            f"Turns on {DATABASES[database]}, {IN_FLIGHT} in flight",
            ["Way in", "Input"],
            ["Turns/s", "CPU-ms each", "99th percentile, ms", "Alone, median ms", "Peak MB"],
        )
        for name, way in WAYS.items():
            await _measure_way(run, database, name, way)


async def _measure_way(run: Run, database: str, name: str, way: Way) -> None:
    seconds, listening = 0.1 if run.quick else 1.5, way.ask is by_listening
    world = World(run, database, way.platform(), listening=listening, config=way.config)
    async with world, serving(world) as gateway:
        load = Load(world, gateway, way.ask)
        for world.size in (texts.SMALL, texts.LARGE):
            await load.round(seconds / 3, IN_FLIGHT)  # opens connections, and warms caches
            busy = await load.round(seconds, IN_FLIGHT)
            alone = await load.round(seconds / 6, 1)
            figures = busy.per_second, busy.cpu_ms, busy.p99_ms, alone.median_ms, gateway.peak_mb
            print_row(name, world.size.name, *figures)
