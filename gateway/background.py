"""Tasks that nobody awaits."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any

from turnpost.logs import log


class Background:
    """Keeps its tasks alive, logs their failures, and ends them on `close`."""

    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[Any]] = set()

    def start[T](self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work, name=getattr(work, "__qualname__", None))
        self._tasks.add(task)
        task.add_done_callback(self._ended)
        return task

    def repeat(self, seconds: float, chore: Callable[[], Awaitable[object]]) -> None:
        """Run it now, and again so long after each time, whether or not it failed."""

        async def forever() -> None:
            while True:
                try:
                    await chore()
                except Exception as error:
                    log.warning("task failed", error=error)
                await asyncio.sleep(seconds)

        self.start(forever())

    async def close(self, patience: float = 0) -> None:
        if self._tasks and patience:
            await asyncio.wait(self._tasks, timeout=patience)
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _ended(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            log.warning("task failed", task=task.get_name(), error=error)
