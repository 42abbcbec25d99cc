"""A bar chart's figures. The template draws them, and repeats them as a table."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property


@dataclass(frozen=True)
class Chart:
    title: str
    subject: str
    labels: Sequence[str]
    series: dict[str, Sequence[float | None]]
    """Each is drawn in front of the one before, and is no larger. None where there is no figure."""
    exact: Callable[[float], str]
    brief: Callable[[float], str]
    least_top: float = 2

    @cached_property
    def top(self) -> float:
        """A round number above every bar, whose half is round too."""
        values = [value or 0 for series in self.series.values() for value in series]
        highest = max([self.least_top, *values])
        scale = 10.0 ** math.floor(math.log10(highest))
        return next(step * scale for step in (1, 2, 4, 6, 8, 10) if step * scale >= highest)

    def percent(self, value: float) -> float:
        """A bar's height. The smallest stays visible."""
        return round(max(100 * value / self.top, 1), 2)
