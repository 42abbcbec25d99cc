"""An agent speaks once for each tick."""

from datetime import datetime

import pytest

from turnpost.config import ConfigError
from turnpost.config.settings import ScheduleSettings
from turnpost.schedules import ticks

DIGEST = {"cron": "0 * * * *", "prompt": "sum up", "to": "slack:T1:C1"}


@pytest.mark.parametrize(
    ("day", "cron", "expected"),
    [
        ("2026-03-29", "30 2 * * *", ["03:00+02:00"]),
        ("2026-10-25", "30 2 * * *", ["02:30+02:00"]),
        ("2026-10-25", "0 9 * * *", ["09:00+01:00"]),
    ],
)
def test_a_day_on_which_the_clocks_change_has_one_tick(day, cron, expected):
    schedule = ScheduleSettings(**DIGEST | {"cron": cron, "timezone": "Europe/Berlin"})
    midnight = datetime.fromisoformat(day).replace(tzinfo=schedule.timezone).timestamp()
    # In short spans, as by a process that keeps restarting.
    starts = range(int(midnight), int(midnight) + 22 * 3600, 600)
    found = [tick for start in starts for tick in ticks(schedule, start, start + 600)[0]]
    local = [datetime.fromtimestamp(tick, schedule.timezone) for tick in found]
    assert [moment.isoformat(timespec="minutes")[11:] for moment in local] == expected


async def test_of_the_ticks_missed_only_the_last_runs_and_only_once(harness, sql, eventually):
    async with harness(config={"schedules": {"digest": DIGEST}}) as bot:
        await eventually(lambda: sql("SELECT 1 FROM notes"))
        for _ in range(2):
            await bot.stop()
            sql("UPDATE notes SET at = 1")
            await bot.start()
            await eventually(lambda: sql("SELECT 1 FROM notes WHERE at > 1"))
            await bot.idle()
        # Unless the hour has just turned, that is one.
        assert len(bot.platform.posts) == len(sql("SELECT key FROM receipts")) in (1, 2)
    assert bot.platform.posts[0].conversation == "slack:T1:C1"


@pytest.mark.parametrize("mistake", [{"to": "telegram:1"}, {"agent": "nobody"}])
async def test_a_schedule_that_cannot_work_stops_start_up(harness, mistake):
    with pytest.raises(ConfigError, match=r"schedules\.digest"):
        await harness(config={"schedules": {"digest": DIGEST | mistake}}).__aenter__()


@pytest.mark.parametrize(
    ("platform", "to", "allow"),
    [("slack", "slack:T1:C1", ["slack:C2"]), ("github", "github:pr:acme/shop:1", [])],
)
async def test_a_schedule_cannot_use_an_agent_that_is_not_offered_there(
    harness, ops, platform, to, allow
):
    ops.allow, config = allow, {"schedules": {"digest": DIGEST | {"to": to, "agent": "ops"}}}
    with pytest.raises(ConfigError, match="ops is not offered there"):
        await harness(ops, platform=platform, config=config).__aenter__()
