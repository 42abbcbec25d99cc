"""Remembers answers briefly, so that a burst of turns costs one request."""

import asyncio
import time
from collections import OrderedDict
from collections.abc import Callable, Coroutine, Hashable
from functools import partial


class Cache[Key: Hashable, Value]:
    """Concurrent askers share one fetch. A failure is not remembered."""

    def __init__(self, seconds: float, size: int = 4096) -> None:
        self._seconds = seconds
        self._size = size
        self._entries = OrderedDict[Key, tuple[float, asyncio.Task[Value]]]()

    async def get(self, key: Key, fetch: Callable[[], Coroutine[None, None, Value]]) -> Value:
        now = time.monotonic()
        expiry, task = self._entries.get(key, (now, None))
        if task is None or expiry <= now:
            self._make_room(now)
            task = asyncio.create_task(fetch())
            task.add_done_callback(partial(self._drop_failure, key))
            self._entries[key] = (now + self._seconds, task)
        if not task.done():
            # Unlike a plain await, this leaves the fetch running if one asker is cancelled.
            await asyncio.wait([task])
        return task.result()

    def drop(self, key: Key, stale: Value) -> None:
        """Forget a value, unless another asker has already replaced it."""
        _, task = self._entries.get(key, (0, None))
        if task and task.done() and not _failed(task) and task.result() == stale:
            del self._entries[key]

    def _make_room(self, now: float) -> None:
        entries = self._entries
        while entries and (len(entries) >= self._size or next(iter(entries.values()))[0] <= now):
            entries.popitem(last=False)

    def _drop_failure(self, key: Key, task: asyncio.Task[Value]) -> None:
        if _failed(task) and key in self._entries and self._entries[key][1] is task:
            del self._entries[key]


def _failed(task: asyncio.Task[object]) -> bool:
    return task.cancelled() or task.exception() is not None
