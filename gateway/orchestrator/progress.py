"""Shows that a slow turn is under way, and then its text as it arrives. Fast turns show nothing."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

from turnpost.contracts.adapter import Part, Throttled
from turnpost.contracts.capabilities import Streams
from turnpost.logs import Explained, log
from turnpost.messages import Json, PostId, Reply
from turnpost.orchestrator.services import Services
from turnpost.platforms import Platform
from turnpost.secrets import redact
from turnpost.store import Transaction, meters
from turnpost.store.conversation import Conversation, new_id
from turnpost.store.steps import Turn
from turnpost.store.transaction import storable

SLOW_SECONDS = 1
_PREVIEWED = 20_000  # only the first part is shown, so rendering more would be wasted


class Progress:
    """The post that shows an unfinished answer is the draft. The store knows of it first."""

    def __init__(self, services: Services, turn: Turn, platform: Platform) -> None:
        self._services, self._turn, self._platform = services, turn, platform
        self._draft_id, self._draft_post = turn.state.draft_id, turn.state.draft_post
        self._timer: asyncio.TimerHandle | None = None
        self._slow = False
        self._first_text_at: float | None = None
        self._indicator: asyncio.Task[None] | None = None
        self._previews: asyncio.Task[None] | None = None
        self._pieces: list[str] = []
        self._finished: asyncio.Event

    def start(self) -> None:
        if self._platform.indicator or self._platform.streamer:
            self._after(SLOW_SECONDS, self._turn_is_slow)

    def on_text(self, piece: str) -> None:
        if not piece:
            self._pieces.clear()
            return
        self._pieces.append(piece)
        if self._first_text_at is None:
            self._first_text_at = time.monotonic()
            if self._slow:
                self._after(SLOW_SECONDS, self._stream)

    def stop(self) -> None:
        self._slow = False  # text from a task that the agent left behind must start no preview
        if self._timer:
            self._timer.cancel()
        if self._indicator:
            self._indicator.cancel()
        if self._previews:
            self._finished.set()

    async def settle(self) -> None:
        """Wait for the last preview, which must not land after the finished answer."""
        if self._previews:
            await asyncio.wait([self._previews])
        if self._draft_id:
            await self._find_draft()

    def take_draft(self, conversation: Conversation) -> PostId | None:
        conversation.row.draft_id = conversation.row.draft_post = None
        return self._draft_post

    def _after(self, seconds: float, action: Callable[[], None]) -> None:
        self._timer = asyncio.get_running_loop().call_later(seconds, action)

    def _turn_is_slow(self) -> None:
        self._slow = True
        if self._first_text_at is not None:
            self._after(self._first_text_at + SLOW_SECONDS - time.monotonic(), self._stream)
        if indicator := self._platform.indicator:
            self._indicator = self._services.background.start(
                indicator.show_progress(self._turn.event)
            )

    def _stream(self) -> None:
        if streamer := self._platform.streamer:
            self._finished = asyncio.Event()
            self._previews = self._services.background.start(self._keep_previewing(streamer))

    async def _keep_previewing(self, streamer: Streams) -> None:
        await self._find_draft()
        shown: list[Json] = []
        while not self._finished.is_set():
            pause = streamer.preview_seconds
            text = storable(redact("".join(self._pieces)))
            contents = self._platform.adapter.render(Reply(text[:_PREVIEWED]))
            if contents and contents[:1] != shown and await self._reserve():
                try:
                    await self._preview(streamer, contents[0])
                    shown = contents[:1]
                except Throttled as throttled:
                    pause = max(pause, throttled.seconds)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._finished.wait(), pause)

    async def _preview(self, streamer: Streams, content: Json) -> None:
        post = await streamer.preview(self._turn.event, self._draft(content))
        if post and post != self._draft_post:
            self._draft_post = post
            await self._services.store.write(self._record_draft)

    async def _reserve(self) -> bool:
        """Whether a preview may go out now: the turn still stands, and the rate limits allow it."""
        self._draft_id = self._draft_id or new_id(24)

        async def reserve(transaction: Transaction) -> bool:
            rates = self._services.steps.rates(self._turn.state.key)
            return await self._record_draft(transaction) and not await meters.take(
                transaction, rates
            )

        return await self._services.store.write(reserve)

    async def _record_draft(self, transaction: Transaction) -> bool:
        if conversation := await Conversation.under_lease(transaction, self._turn.state):
            conversation.row.draft_id = self._draft_id
            conversation.row.draft_post = self._draft_post
        return conversation is not None

    async def _find_draft(self) -> None:
        """A crash or a lost answer may have left a draft whose post is not on record."""
        if self._draft_id and not self._draft_post and self._platform.finder:
            try:
                self._draft_post = await self._platform.finder.find(self._draft({}))
            except Explained as error:
                log.warning("cannot look for the draft", ref=self._turn.ref, error=error)

    def _draft(self, content: Json) -> Part:
        event = self._turn.event
        since = min(
            self._turn.rows[0].at, time.time() - self._services.settings.limits.turn_seconds
        )
        return Part(
            self._draft_id or "",
            event.conversation,
            content,
            event.origin,
            since,
            0,
            self._draft_post,
        )
