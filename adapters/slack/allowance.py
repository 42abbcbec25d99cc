"""Counts the calls that may be skipped, such as previews, to keep them within Slack's limits."""

import time
from collections import deque


class Allowance:
    def __init__(self, per_minute: int) -> None:
        self._recent = deque[float](maxlen=per_minute)

    def take(self) -> bool:
        now, recent = time.monotonic(), self._recent
        if len(recent) == recent.maxlen and now - recent[0] < 60:
            return False
        recent.append(now)
        return True
