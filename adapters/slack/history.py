"""Reads what Slack holds of a conversation."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator

from msgspec import Raw, Struct, json

from turnpost.adapters.slack import text
from turnpost.adapters.slack.api import Api
from turnpost.adapters.slack.keys import place_of
from turnpost.adapters.slack.payloads import Identity, Posted
from turnpost.adapters.slack.people import People
from turnpost.adapters.slack.posting import METADATA_TYPE
from turnpost.contracts.adapter import Part
from turnpost.messages import ConversationKey, Event, Message, PostId, Quote

MOST_KEPT = 100

_PAGE_SIZE = 200
_MOST_PAGES = 25
_CLOCK_SKEW_SECONDS = 300


class _Paging(Struct):
    next_cursor: str | None = None


class _Page(Struct):
    messages: list[Raw] = []
    response_metadata: _Paging | None = None


class History:
    def __init__(self, api: Api, people: People, bot: Identity) -> None:
        self._api = api
        self._people = people
        self._bot = bot

    async def find(self, part: Part) -> PostId | None:
        # A preview may be older than its part, but never older than the question.
        oldest = min(part.created_at - _CLOCK_SKEW_SECONDS, float(part.origin.get("ts", "inf")))
        async for post in self._messages(part.conversation, oldest=f"{max(oldest, 0):.6f}"):
            # Any app can read the metadata, and so copy it.
            if (
                post.metadata
                and post.metadata.event_type == METADATA_TYPE
                and post.is_by(self._bot)
            ):
                marker = post.metadata.event_payload
                # A preview that still stands shows that the edit over it was not made.
                if marker.get("part") == part.id and not (part.replaces and marker.get("preview")):
                    return PostId(post.ts)
        return None

    async def thread(self, event: Event) -> list[Message]:
        """The thread's first message, and the latest ones before the event."""
        if not event.in_thread:
            return []
        thread = place_of(event.conversation)[1]
        before = {"latest": event.origin["ts"]} if "ts" in event.origin else {}
        first, latest = list[Posted](), deque[Posted](maxlen=MOST_KEPT)
        async for post in self._messages(event.conversation, **before):
            if post.ts == thread:
                first = [post]  # it may open every page
            elif post.is_spoken:
                latest.append(post)
        messages = await asyncio.gather(*map(self._message, [*first, *latest]))
        return [message for message in messages if message and (message.text or message.quotes)]

    async def _message(self, post: Posted) -> Message | None:
        if post.is_by(self._bot):
            return Message("assistant", text.whole_text(post))
        if not (post.is_spoken and (author := post.author())):
            return None
        quotes: tuple[Quote, ...] = ()
        if author.is_bot:
            said = text.whole_text(post)
        else:
            opening, rest = text.opening_mention(source := post.text or "")
            said = text.readable(rest if opening == self._bot.user_id else source, self._bot)
            quotes = text.quotes(post)
        files = (f"(attached: {upload.label})" for upload in post.uploads())
        said = "\n".join([await self._people.with_names(said), *files]).strip()
        return Message("user", said, await self._people.named(author), quotes=quotes)

    async def _messages(
        self, conversation: ConversationKey, **arguments: str
    ) -> AsyncIterator[Posted]:
        channel, thread = place_of(conversation)
        method = "conversations.replies" if thread else "conversations.history"
        if thread:
            arguments["ts"] = thread
        for _ in range(_MOST_PAGES):
            page = await self._api.read(
                _Page,
                method,
                channel=channel,
                limit=_PAGE_SIZE,
                include_all_metadata=1,
                **arguments,
            )
            for message in page.messages:
                try:
                    yield json.decode(message, type=Posted)
                except ValueError:
                    continue  # one odd message must not hide the rest
            if not (page.response_metadata and page.response_metadata.next_cursor):
                return
            arguments["cursor"] = page.response_metadata.next_cursor
