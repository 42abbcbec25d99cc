"""Python waits for every thread before it exits, and a tool's thread may never end."""

import atexit
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import override

_PATIENCE_SECONDS = 0.5


class ImpatientExecutor(ThreadPoolExecutor):
    """For `asyncio.to_thread`, whose threads a closing loop would otherwise wait for."""

    @override
    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        super().shutdown(wait=False, cancel_futures=True)


def exit_despite_threads(status: int) -> None:
    """Once the program ends, give its threads a moment, and then leave without them."""

    def wait_briefly() -> None:
        if threads_ended.wait(_PATIENCE_SECONDS):
            return
        try:
            sys.stdout.flush()
        finally:
            os._exit(status)

    def watch() -> None:
        # Handlers of `atexit` run after the threads are joined, the latest first.
        atexit.register(threads_ended.set)
        threading.Thread(target=wait_briefly, daemon=True).start()

    threads_ended = threading.Event()
    # The only hook that runs before the wait; `concurrent.futures` uses it too.
    threading._register_atexit(watch)  # type: ignore[attr-defined]
