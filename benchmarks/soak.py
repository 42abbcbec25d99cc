"""Kill the gateway at random moments under load, then check what the platforms were sent.

Exits with 1 if an acknowledged message is lost or answered out of order, or if Slack or GitHub
shows a reply twice.
"""

import argparse
import asyncio
import itertools
import multiprocessing
import os
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.process import BaseProcess
from pathlib import Path

import msgspec
import sqlalchemy as sa
from aiohttp import web
from aiohttp.typedefs import Handler

from benchmarks import texts
from benchmarks.process import end_of, isolate_environment, until_ready
from benchmarks.run import DATABASES, Run, print_header, print_row
from benchmarks.world import World
from turnpost import app
from turnpost.contracts.adapter import Webhook
from turnpost.http import NetworkError
from turnpost.messages import ConversationKey, platform_of
from turnpost.orchestrator.journal import Start
from turnpost.store.rows import ConversationRow, RunRow, TurnRow
from turnpost.testing import FakeGitHub, FakePlatform, FakeSlack, FakeTelegram

CHATS_AT_ONCE = 6
"""On each platform."""
MESSAGES_IN_CHAT = 40
LONGEST_LIFE = 0.5
"""Seconds, from being ready."""
KILLED_WHILE_STARTING = 0.2
DRAIN_SECONDS = 120

_FIGURES = ["Acknowledged", "Lost", "Out of order", "Repeats", "Turns given up", "Messages in them"]

# Each gateway is forked from a process that has done the importing, which is most of start-up.
_forking = multiprocessing.get_context("forkserver")
_PRELOADED = ["benchmarks.process", "alembic.command", "slack_sdk.web.async_client"]
_PRELOADED += [f"turnpost.adapters.{name}" for name in ("github", "slack", "telegram.api")]
_PRELOADED += ["turnpost.dispatch.replicated", "uvloop"]


class Soak(World):
    def __init__(self, run: Run, database: str) -> None:
        super().__init__(run, database, FakeTelegram(), FakeSlack(), FakeGitHub())
        self.acknowledged = defaultdict[ConversationKey, list[int]](list)
        self.posted = defaultdict[ConversationKey, list[str]](list)
        self._chats = itertools.count(1)
        self._writing = True
        for fake in (self.model, *self.platforms):
            fake.app.middlewares.append(self._far_away)

    def saw_post(self, conversation: ConversationKey, text: str) -> None:
        self.posted[conversation].append(text)

    async def endure(self, kills: int) -> None:
        async with asyncio.TaskGroup() as tasks:
            people = [
                tasks.create_task(self._keep_writing(platform))
                for platform in self.platforms * CHATS_AT_ONCE
            ]
            await self._keep_killing(kills)
            self._writing = False
            with self._gateway():
                async with asyncio.timeout(DRAIN_SECONDS):
                    await asyncio.wait(people)
                    await self._until_idle()

    async def given_up(self) -> dict[ConversationKey, list[list[int]]]:
        """The messages of each turn that ran out of attempts, if its conversation was told."""
        runs, turns = RunRow.table.c, TurnRow.table.c
        exhausted = sa.select(turns.ref).where(turns.error.contains("the process ended in each"))
        failed = sa.select(runs.conversation, runs.id, runs.start).where(runs.id.in_(exhausted))
        found = defaultdict[ConversationKey, list[list[int]]](list)
        async with self.store() as store:
            for key, reference, start in await store.read(failed):
                if any(reference in text for text in self.posted[key]):
                    event = msgspec.json.decode(start, type=Start).event
                    found[key].append(texts.asked_in(event.text))
        return found

    async def _keep_killing(self, kills: int) -> None:
        start_seconds = 0.5
        for kill in range(1, kills + 1):
            with self._gateway() as gateway:
                if self.random.random() < KILLED_WHILE_STARTING:
                    await asyncio.sleep(self.random.uniform(0, start_seconds))
                else:
                    began = time.perf_counter()
                    await until_ready(self, gateway.is_alive)
                    start_seconds = time.perf_counter() - began
                    await asyncio.sleep(self.random.uniform(0, LONGEST_LIFE))
            if kill % 100 == 0:
                print(f"{kill} kills", file=sys.stderr)

    @contextmanager
    def _gateway(self) -> Iterator[BaseProcess]:
        """Killed at the end of the block."""
        (gateway := _forking.Process(target=_serve, args=[self.folder])).start()
        try:
            yield gateway
            if not gateway.is_alive():
                raise AssertionError("the gateway ended by itself")
        except Exception as error:
            error.add_note(end_of(self.folder / "log"))
            raise
        finally:
            gateway.kill()
            gateway.join()
            gateway.close()

    async def _keep_writing(self, platform: FakePlatform) -> None:
        """Two people write without waiting for replies. Some of their messages share a turn."""
        while True:
            key = platform.conversation(next(self._chats), shared=self.random.random() < 0.5)
            for _ in range(MESSAGES_IN_CHAT):
                if not self._writing:
                    return
                (number, text), sender = self.write(), self.random.choice(["ana", "ben"])
                await self._resend_until_acknowledged(
                    platform, platform.message(text, key, sender=sender)
                )
                self.acknowledged[key].append(number)
                await asyncio.sleep(self.random.uniform(0, 0.2))

    async def _resend_until_acknowledged(self, platform: FakePlatform, webhook: Webhook) -> None:
        while True:
            with suppress(NetworkError):
                if await self.deliver(platform, webhook) == 200:
                    return
            await asyncio.sleep(0.05)

    async def _until_idle(self) -> None:
        rows = ConversationRow.table.c
        busy = sa.select(rows.key).where(rows.queued + rows.unsent > 0).limit(1)
        async with self.store() as store:
            while await store.read(busy):  # noqa: ASYNC110 (another process does the work)
                await asyncio.sleep(0.2)

    @web.middleware
    async def _far_away(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        """Leaves time for a kill before a call takes effect, and before its answer is back."""
        await asyncio.sleep(self.random.uniform(0, 0.01))
        try:
            response = await handler(request)
        except ConnectionResetError:
            return web.Response()  # nobody is left to read it
        await asyncio.sleep(self.random.uniform(0, 0.01))
        return response


def _serve(folder: Path) -> None:
    os.chdir(folder)
    with Path("log").open("wb") as log:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(log.fileno(), stream.fileno())
    app.serve()


def tally(acknowledged: list[int], posted: list[str], given_up: list[list[int]]) -> Counter[str]:
    """The figures of one conversation, whose messages were acknowledged in rising order."""
    answered = [*dict.fromkeys(every := [n for text in posted for n in texts.answered_in(text)])]
    figures = (
        len(acknowledged),
        len(set(acknowledged).difference(answered, *given_up)),
        sum(later < earlier for earlier, later in itertools.pairwise(answered)),
        len(every) - len(answered),
        len(given_up),
        sum(map(len, given_up)),
    )
    return Counter(dict(zip(_FIGURES, figures, strict=True)))


async def measure(run: Run, kills: int) -> None:
    [database], began = run.databases, time.perf_counter()
    async with Soak(run, database) as soak:
        await soak.endure(kills)
        given_up = await soak.given_up()
    totals = {platform.name: Counter[str]() for platform in soak.platforms}
    for key, acknowledged in soak.acknowledged.items():
        totals[platform_of(key)] += tally(acknowledged, soak.posted[key], given_up[key])

    title = f"{kills:,} kills on {DATABASES[database]}, in {time.perf_counter() - began:.0f} s"
    print_header(title, ["Platform"], _FIGURES)
    for name, total in totals.items():
        print_row(name, *(total[figure] for figure in _FIGURES))
    faults = sum(total["Lost"] + total["Out of order"] for total in totals.values())
    repeats = totals["slack"]["Repeats"] + totals["github"]["Repeats"]
    run.target("none lost, none out of order, no repeats on Slack or GitHub", not faults + repeats)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.soak", description=__doc__)
    parser.add_argument("--kills", type=int, default=1000, help="default: 1000")
    parser.add_argument("--database", choices=DATABASES, default="sqlite")
    parser.add_argument("--seed", type=int, default=1, help="for the load and the moments")
    given = parser.parse_args()
    isolate_environment()
    _forking.set_forkserver_preload(_PRELOADED)
    with Run(given.seed, quick=False, databases=[given.database]) as run:
        app.run(measure(run, given.kills))
    sys.exit(bool(run.missed))


if __name__ == "__main__":
    main()
