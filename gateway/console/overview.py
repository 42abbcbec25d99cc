"""The first page: what needs attention, and traffic, latency and spend."""

import math
import time
from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sa

from turnpost.console import turns
from turnpost.console.attention import FAILED_PARTS, waiting_approvals
from turnpost.console.charts import Chart
from turnpost.console.rendering import compact, duration, number, utc
from turnpost.console.visit import Screen, Visit
from turnpost.store import Store
from turnpost.store.meters import DAY, EVERYBODY, day_of
from turnpost.store.rows import InboxRow, TurnRow, UsageRow

SAMPLED = 1000
"""The turns read for each bar. The rest are only counted, in the index."""

_turns, _usage = TurnRow.table.c, UsageRow.table.c


class _Period(NamedTuple):
    name: str
    bars: int
    seconds: int
    bar_name: str
    label: str

    def starts(self) -> list[int]:
        current = int(time.time()) // self.seconds
        return [(current - back) * self.seconds for back in reversed(range(self.bars))]

    def labels(self, starts: Sequence[int]) -> list[str]:
        return [utc(start, self.label) for start in starts]


_PERIODS = {
    "day": _Period("24 hours", 24, 3600, "hour", "%H:%M"),
    "hour": _Period("1 hour", 30, 120, "2 minutes", "%H:%M"),
    "month": _Period("30 days", 30, DAY, "day", "%b %d"),
}


class _Bar(NamedTuple):
    turns: int
    failed: int
    seconds: list[float]
    """How long the answers took, shortest first."""

    def percentile(self, share: float) -> float | None:
        return self.seconds[math.ceil(share * len(self.seconds)) - 1] if self.seconds else None


async def show(visit: Visit) -> Screen:
    gateway, chosen = visit.gateway, visit.choice("period", [*_PERIODS])
    store, period, month = gateway.store, _PERIODS[chosen], _PERIODS["month"]
    starts, days = period.starts(), month.starts()
    bars = [await _bar(store, start, start + period.seconds) for start in starts]
    labels, tokens = period.labels(starts), await _tokens(store, days)
    traffic = Chart(
        "Traffic",
        f"Turns per {period.bar_name}",
        labels,
        {"All turns": [bar.turns for bar in bars], "Failed": [bar.failed for bar in bars]},
        number,
        compact,
    )
    latency = Chart(
        "Latency",
        "Time to answer",
        labels,
        {
            "95th percentile": [bar.percentile(0.95) for bar in bars],
            "Median": [bar.percentile(0.5) for bar in bars],
        },
        duration,
        duration,
        least_top=0.01,
    )
    spend = Chart(
        "Spend", "Tokens per day", month.labels(days), {"Tokens": tokens}, number, compact
    )
    queues = (InboxRow.table.select(), waiting_approvals().statement, FAILED_PARTS.statement)
    counts = (sa.select(sa.func.count()).select_from(each.subquery()) for each in queues)
    [(queued, approvals, parts)] = await store.read(
        sa.select(*(count.scalar_subquery() for count in counts))
    )
    return Screen(
        "overview",
        periods=_PERIODS,
        chosen=chosen,
        charts=[traffic, latency, spend],
        sampled=SAMPLED if any(bar.turns > SAMPLED for bar in bars) else 0,
        total=sum(bar.turns for bar in bars),
        failed=sum(bar.failed for bar in bars),
        tokens_today=tokens[-1],
        token_limit=gateway.settings.limits.total_tokens_per_day,
        queued=queued,
        approvals=approvals,
        parts=parts,
        platforms=gateway.platforms.values(),
        latest=await turns.recent(store, size=6),
    )


async def _bar(store: Store, start: float, end: float) -> _Bar:
    within = (_turns.at >= start) & (_turns.at < end)
    newest = sa.select(_turns.outcome, _turns.seconds).where(within).order_by(_turns.at.desc())
    sample = await store.read(newest.limit(SAMPLED))
    count, failed = len(sample), sum(outcome == "failed" for outcome, _ in sample)
    if count == SAMPLED:
        [(count,)] = await store.read(sa.select(sa.func.count()).where(within))
        failed = round(failed * count / SAMPLED)
    answers = sorted(seconds for outcome, seconds in sample if outcome == "answered")
    return _Bar(count, failed, answers)


async def _tokens(store: Store, days: Sequence[int]) -> list[int]:
    """From the counts that the limits use, which outlive erased turns."""
    keys = [f"{day_of(day)} {EVERYBODY}" for day in days]
    spent = dict(await store.read(sa.select(_usage.key, _usage.tokens).where(_usage.key.in_(keys))))
    return [spent.get(key, 0) for key in keys]
