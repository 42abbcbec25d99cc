"""The first page: what needs attention, and traffic, latency and spend."""

import math
import time
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from turnpost.console import turns
from turnpost.console.attention import FAILED_PARTS, waiting_approvals
from turnpost.console.charts import Chart
from turnpost.console.rendering import compact, duration, number, utc
from turnpost.console.visit import Screen, Visit
from turnpost.store import Store
from turnpost.store.meters import DAY, EVERYBODY, usage_key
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
    outcomes: Counter[str]
    """Of the turns that were read."""
    seconds: list[float]
    """How long their answers took."""

    @property
    def failed(self) -> int:
        return round(self.turns * self.outcomes["failed"] / (self.outcomes.total() or 1))

    def percentile(self, share: float) -> float | None:
        ranked = sorted(self.seconds)
        return ranked[math.ceil(share * len(ranked)) - 1] if ranked else None


async def show(visit: Visit) -> Screen:
    gateway, chosen = visit.gateway, visit.choice("period", [*_PERIODS])
    store, period, month = gateway.store, _PERIODS[chosen], _PERIODS["month"]
    starts, days = period.starts(), month.starts()
    bars = await _bars(store, starts, period.seconds)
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
        f"Per {period.bar_name}",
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
    queued, approvals, parts = await _counts(store, queues)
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


async def _bars(store: Store, starts: Sequence[int], seconds: int) -> list[_Bar]:
    spans = [(_turns.at >= start) & (_turns.at < start + seconds) for start in starts]
    newest = (
        sa.select(sa.literal(bar), _turns.outcome, _turns.seconds)
        .where(span)
        .order_by(_turns.at.desc())
        .limit(SAMPLED)
        .subquery()
        for bar, span in enumerate(spans)
    )
    totals = await _counts(store, [sa.select(_turns.at).where(span) for span in spans])
    bars = [_Bar(total, Counter(), []) for total in totals]
    for bar, outcome, took in await store.read(sa.union_all(*map(sa.select, newest))):
        bars[bar].outcomes[outcome] += 1
        if outcome == "answered":
            bars[bar].seconds.append(took)
    return bars


async def _counts(store: Store, statements: Sequence[sa.Select[*tuple[Any, ...]]]) -> list[int]:
    counts = (sa.select(sa.func.count()).select_from(each.subquery()) for each in statements)
    [row] = await store.read(sa.select(*(count.scalar_subquery() for count in counts)))
    return list(row)


async def _tokens(store: Store, days: Sequence[int]) -> list[int]:
    """From the counts that the limits use, which outlive erased turns."""
    keys = [usage_key(EVERYBODY, day // DAY) for day in days]
    spent = dict(await store.read(sa.select(_usage.key, _usage.tokens).where(_usage.key.in_(keys))))
    return [spent.get(key, 0) for key in keys]
