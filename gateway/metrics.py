"""What `/metrics` reports."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram

from turnpost.store.rows import TurnRow

_TURN_SECONDS = (0.01, 0.05, 0.25, 1, 2.5, 5, 10, 30, 60, 120, 600)


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(name, meaning, labels, namespace="turnpost", registry=registry)

        def gauge(name: str, meaning: str, *labels: str) -> Gauge:
            return Gauge(name, meaning, labels, namespace="turnpost", registry=registry)

        self.turns = counter("turns", "Turns ended", "platform", "outcome", "tier")
        self.tokens = counter("tokens", "Model tokens", "direction")
        self.send_failures = counter(
            "send_failures", "Tries to post that failed", "platform", "error"
        )
        self.depth = gauge("queue_depth", "Events and parts that wait", "queue")
        self.age = gauge("queue_age_seconds", "How long the oldest has waited", "queue")
        self.turn_seconds = Histogram(
            "turnpost_turn_seconds", "Time a turn took", buckets=_TURN_SECONDS, registry=registry
        )
        self._input, self._output = self.tokens.labels("input"), self.tokens.labels("output")

    def count(self, platform: str, record: TurnRow) -> None:
        self.turns.labels(platform, record.outcome, record.tier).inc()
        self.turn_seconds.observe(record.seconds)
        self._input.inc(record.input_tokens)
        self._output.inc(record.output_tokens)
