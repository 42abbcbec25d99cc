"""The end of each conversation's history, read through a bounded cache."""

from collections import OrderedDict
from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import sqlalchemy as sa

from turnpost.messages import ConversationKey, Message
from turnpost.store.rows import ConversationRow, HistoryRow
from turnpost.store.sql import Query, matching
from turnpost.store.transaction import Transaction, to_json

_CACHED_BYTES = 16_000_000
_MESSAGE_OVERHEAD = 200

decode_message = msgspec.json.Decoder(Message).decode

_history = HistoryRow.table.c
_of_conversation = sa.select(_history.position, _history.message).where(
    matching(HistoryRow, "conversation")
)
_OPENING_AND_RECENT = Query(
    HistoryRow,
    sa.union(
        _of_conversation.where(_history.position == 0),
        _of_conversation.where(_history.position >= sa.bindparam("since")),
    ).order_by("position"),
)


type Entry = tuple[str, Message]
"""A message, after the person who wrote it or whom it answers."""


class History(NamedTuple):
    opening: Message | None = None
    recent: tuple[Message, ...] = ()

    def messages(self, *, with_opening: bool) -> tuple[Message, ...]:
        if with_opening and self.opening and not (self.recent and self.recent[0] is self.opening):
            return (self.opening, *self.recent)
        return self.recent


class _Cached(NamedTuple):
    version: tuple[int, int]
    """The epoch and the number of messages, which show whether another replica changed it."""
    history: History
    size: int


class Histories:
    def __init__(self, length: int) -> None:
        self._length = length
        self._cache: OrderedDict[ConversationKey, _Cached] = OrderedDict()
        self._size = 0

    async def read(self, transaction: Transaction, row: ConversationRow) -> History:
        if (history := self._cached(row)) is None:
            since = row.messages - self._length
            found = await transaction.fetch(_OPENING_AND_RECENT, conversation=row.key, since=since)
            messages = {position: decode_message(message) for position, message in found}
            recent = tuple(message for position, message in messages.items() if position >= since)
            self._keep(row, history := History(messages.get(0), recent))
        return history

    def append(self, transaction: Transaction, row: ConversationRow, said: Sequence[Entry]) -> None:
        if not said:
            return
        known = self._cached(row)
        if not row.messages:
            known = History(said[0][1])
        for person, message in said:
            transaction.put(
                HistoryRow(row.key, row.messages, person, transaction.now, to_json(message))
            )
            row.messages += 1
        if known:
            recent = (*known.recent, *(message for _, message in said))
            self._keep(row, History(known.opening, recent[max(len(recent) - self._length, 0) :]))

    def forget(self) -> None:
        self._cache.clear()
        self._size = 0

    def _cached(self, row: ConversationRow) -> History | None:
        if not row.messages:
            return History()
        cached = self._cache.get(row.key)
        return cached.history if cached and cached.version == (row.epoch, row.messages) else None

    def _keep(self, row: ConversationRow, history: History) -> None:
        size = _MESSAGE_OVERHEAD
        for message in history.messages(with_opening=True):
            size += _MESSAGE_OVERHEAD + message.text.__sizeof__()
            for quote in message.quotes:
                size += quote.text.__sizeof__()
        if earlier := self._cache.pop(row.key, None):
            self._size -= earlier.size
        self._cache[row.key] = _Cached((row.epoch, row.messages), history, size)
        self._size += size
        while self._size > _CACHED_BYTES:
            self._size -= self._cache.popitem(last=False)[1].size
