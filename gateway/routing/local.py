"""The local tier: loads in the background, and decides in threads, many messages at a time."""

import asyncio
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from turnpost.config import Settings
from turnpost.contracts.agent import Agent
from turnpost.logs import Explained, log
from turnpost.routing import model_files

if TYPE_CHECKING:
    from turnpost.routing.recogniser import Guess, Recogniser

_EXTRA = ("huggingface_hub", "numpy", "onnxruntime", "tokenizers")
_BATCH = 16
"""A larger one outgrows the processor's cache, and costs more for each message."""
_THREADS = min(os.process_cpu_count() or 1, 4)
"""Each takes batches of its own, which costs less than sharing the work of one."""


class LocalTier:
    def __init__(self, agents: Sequence[Agent], settings: Settings) -> None:
        self._agents = agents
        self._settings = settings
        self._recogniser: Recogniser | None = None
        self._threads = ThreadPoolExecutor(_THREADS, thread_name_prefix="routing")
        self._loading: asyncio.Task[None] | None = None
        self._settled = asyncio.Event()
        """Clear only while loading from disk, which is quick enough for messages to wait."""
        self._settled.set()
        self._waiting: list[tuple[str, asyncio.Future[Guess | None]]] = []
        self._draining: list[asyncio.Task[None]] = []

    def start(self) -> None:
        useful = len(self._agents) > 1 and any(agent.examples for agent in self._agents)
        if useful and self._settings.routing.local and not self._loading:
            self._settled.clear()
            self._loading = asyncio.create_task(self._load())

    async def ready(self) -> None:
        if self._loading:
            await asyncio.wait([self._loading])

    def close(self) -> None:
        self._recogniser = None
        self._settled.set()
        if self._loading:
            self._loading.cancel()
        self._threads.shutdown(wait=False)

    async def guess(self, text: str) -> Guess | None:
        """None unless it is sure."""
        await self._settled.wait()
        if self._recogniser is None or not text:
            return None
        answer: asyncio.Future[Guess | None] = asyncio.get_running_loop().create_future()
        self._waiting.append((text, answer))
        self._draining = [task for task in self._draining if not task.done()]
        if len(self._draining) < _THREADS:
            self._draining.append(asyncio.create_task(self._drain(self._recogniser)))
        return await answer

    async def _drain(self, recogniser: Recogniser) -> None:
        while batch := self._waiting[:_BATCH]:
            del self._waiting[:_BATCH]
            try:
                guesses = await self._in_thread(recogniser.guess, [text for text, _ in batch])
            except Exception as error:
                log.error("the local routing tier failed", error=error)
                guesses = [None] * len(batch)
            for (_, answer), guess in zip(batch, guesses, strict=True):
                if not answer.cancelled():
                    answer.set_result(guess)

    async def _load(self) -> None:
        name = self._settings.routing.local_model
        try:
            if not all(map(find_spec, _EXTRA)):
                raise Explained("the extra `local`, which saves model calls, is not installed")
            folder = await self._in_thread(model_files.find, name, self._settings.folder)
            if folder is None:
                log.info("downloading the local routing model", model=name)
                self._settled.set()
                folder = await _download(name)
            self._recogniser = await self._in_thread(self._train, folder)
        except Exception as error:
            log.warning("the local routing tier is skipped", model=name, error=error)
        finally:
            self._settled.set()

    def _train(self, folder: Path) -> Recogniser:
        from turnpost.routing.encoder import Encoder
        from turnpost.routing.recogniser import Recogniser

        return Recogniser(self._agents, Encoder(folder))

    def _in_thread[*A, R](self, function: Callable[[*A], R], *arguments: *A) -> asyncio.Future[R]:
        return asyncio.get_running_loop().run_in_executor(self._threads, function, *arguments)


async def _download(name: str) -> Path:
    """In a daemon thread, since an executor's would hold up the process's exit."""
    outcome: Future[Path] = Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(model_files.download(name))
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(outcome)
