"""Has an agent speak at the times that `[schedules.*]` names."""

import asyncio
import time
from collections.abc import Mapping
from datetime import datetime

from cronsim import CronSim

from turnpost.config.settings import ScheduleSettings
from turnpost.speaker import Openings, Speaker
from turnpost.store import Store, Transaction
from turnpost.store.meters import DAY
from turnpost.store.rows import Note

CATCH_UP_SECONDS = DAY
_LONGEST_SLEEP = 60  # the clock may be set, or the machine suspended


def ticks(schedule: ScheduleSettings, after: float, until: float) -> tuple[list[float], float]:
    """The ticks in that span, and the first one beyond it."""
    due: list[float] = []
    for tick in CronSim(schedule.cron, datetime.fromtimestamp(after, schedule.timezone)):
        if tick.timestamp() > until:
            return due, tick.timestamp()
        if tick.timestamp() > after:
            due.append(tick.timestamp())
    return due, float("inf")


def faults(schedules: Mapping[str, ScheduleSettings], openings: Openings) -> dict[str, str]:
    """Why each schedule that could never run could not."""
    found = {}
    for name, schedule in schedules.items():
        try:
            openings.prompt(schedule.to, schedule.prompt, name, agent=schedule.agent)
        except ValueError as error:
            found[f"schedules.{name}"] = str(error)
    return found


async def run_until_next_tick(
    name: str, schedule: ScheduleSettings, store: Store, speaker: Speaker
) -> None:
    """Of the ticks missed while down, only the latest runs, and only if it is under a day old."""
    key, now = f"schedule {name}", time.time()
    # The note holds the cron line, so that editing it does not make up ticks in the past.
    written = f"{schedule.cron} {schedule.timezone}"
    last = await store.write(lambda transaction: transaction.get(Note, key))
    known = last and last.value == written
    after = max(last.at, now - CATCH_UP_SECONDS) if last and known else now
    due, following = ticks(schedule, after, now)
    if due:
        # The key makes it one event, however many replicas or restarts get here.
        await speaker.prompt(
            schedule.to, schedule.prompt, source=key, key=str(due[-1]), agent=schedule.agent
        )

    async def remember(transaction: Transaction) -> None:
        transaction.put(Note(key, written, now))

    if due or not known:
        await store.write(remember)
    await asyncio.sleep(min(following - time.time(), _LONGEST_SLEEP))
