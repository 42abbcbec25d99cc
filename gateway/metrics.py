"""Counts what `/metrics` reports. Plain numbers, since only the event loop changes them."""

from bisect import bisect_left
from collections import Counter

from turnpost.store.rows import TurnRow

TURN_SECONDS = (0.01, 0.05, 0.25, 1, 2.5, 5, 10, 30, 60, 120, 600)


class Metrics:
    def __init__(self) -> None:
        self.turns = Counter[tuple[str, str, str]]()
        """By platform, outcome and tier."""
        self.send_failures = Counter[tuple[str, str]]()
        """By platform and kind of error."""
        self.input_tokens = self.output_tokens = 0
        self.seconds = 0.0
        self.durations = [0] * (len(TURN_SECONDS) + 1)
        """How many turns took up to each of `TURN_SECONDS`, and how many took longer."""

    def count(self, platform: str, record: TurnRow) -> None:
        self.turns[platform, record.outcome, record.tier] += 1
        self.input_tokens += record.input_tokens
        self.output_tokens += record.output_tokens
        self.seconds += record.seconds
        self.durations[bisect_left(TURN_SECONDS, record.seconds)] += 1
