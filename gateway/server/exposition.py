"""The gateway's counts and queues in Prometheus's format."""

import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import accumulate

import sqlalchemy as sa
from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily

from turnpost.metrics import TURN_SECONDS, Metrics
from turnpost.store import Store
from turnpost.store.rows import InboxRow, OutboxRow

_inbox, _outbox = InboxRow.table.c, OutboxRow.table.c
_QUEUES = {
    "events": (_inbox.at, sa.true()),
    "parts": (_outbox.at, _outbox.state != "failed"),
    "failed_parts": (_outbox.at, _outbox.state == "failed"),
}


@dataclass(frozen=True, slots=True)
class _Collected:
    families: Iterable[Metric]

    def collect(self) -> Iterable[Metric]:
        return self.families


async def exposition(metrics: Metrics, store: Store) -> web.Response:
    depth = GaugeMetricFamily("turnpost_queue_depth", "What waits", labels=["queue"])
    age = GaugeMetricFamily("turnpost_queue_age_seconds", "Of the oldest", labels=["queue"])
    for queue, (at, condition) in _QUEUES.items():
        summary = sa.select(sa.func.count(), sa.func.min(at)).where(condition)
        [(waiting, oldest)] = await store.read(summary)
        depth.add_metric([queue], waiting)
        age.add_metric([queue], time.time() - oldest if oldest else 0)
    bounds = [*(str(float(bound)) for bound in TURN_SECONDS), "+Inf"]
    buckets = list(zip(bounds, accumulate(metrics.durations), strict=True))
    tokens = {("input",): metrics.input_tokens, ("output",): metrics.output_tokens}
    families = [
        depth,
        age,
        _counter("turns", "Turns ended", metrics.turns, "platform", "outcome", "tier"),
        _counter("tokens", "Model tokens", tokens, "direction"),
        _counter("send_failures", "Failed tries", metrics.send_failures, "platform", "error"),
        HistogramMetricFamily("turnpost_turn_seconds", "Time taken", buckets, metrics.seconds),
    ]
    body = generate_latest(_Collected(families))
    return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_LATEST})


def _counter[Key: tuple[str, ...]](
    name: str, meaning: str, counts: Mapping[Key, int], *labels: str
) -> Metric:
    family = CounterMetricFamily(f"turnpost_{name}", meaning, labels=labels)
    for values, count in counts.items():
        family.add_metric(values, count)
    return family
