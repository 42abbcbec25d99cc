"""The end of each conversation's history, read through a bounded cache."""

from collections import OrderedDict
from collections.abc import Sequence

import msgspec
import sqlalchemy as sa

from turnpost.messages import ConversationKey, Message
from turnpost.store.rows import ConversationRow, HistoryRow
from turnpost.store.sql import Query, matching
from turnpost.store.transaction import Transaction, to_json

_CACHED_BYTES = 16_000_000
_OVERHEAD = 200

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
_OF_PERSON = Query(
    HistoryRow,
    _of_conversation.where(
        matching(HistoryRow, "person"), _history.position >= sa.bindparam("since")
    ).order_by(_history.position),
)


type Entry = tuple[str, Message]
"""A message, after the person who wrote it or whom it answers."""


class _History:
    __slots__ = ("opening", "recent", "size", "version")

    def __init__(self, opening: Message | None) -> None:
        self.opening = opening
        self.recent: list[Message] = []
        self.size = _OVERHEAD + (_size(opening) if opening else 0)
        self.version = (0, 0)
        """The epoch and the number of messages, which show whether another replica changed it."""


class Histories:
    def __init__(self, length: int) -> None:
        self._length = length
        self._cache: OrderedDict[ConversationKey, _History] = OrderedDict()
        self._size = 0

    async def read(
        self, transaction: Transaction, row: ConversationRow, *, with_opening: bool
    ) -> tuple[Message, ...]:
        if not row.messages:
            return ()
        if (history := self._cached(row)) is None:
            since = row.messages - self._length
            found = await transaction.fetch(_OPENING_AND_RECENT, conversation=row.key, since=since)
            messages = {position: decode_message(message) for position, message in found}
            recent = [message for position, message in messages.items() if position >= since]
            self._keep(row, history := _History(messages.get(0)), recent)
        opening, recent = history.opening, history.recent
        if with_opening and opening and not (recent and recent[0] is opening):
            return (opening, *recent)
        return tuple(recent)

    async def read_own(
        self, transaction: Transaction, row: ConversationRow, person: str
    ) -> list[Message]:
        """Of the recent messages, this person's and the answers to them."""
        since = row.messages - self._length
        found = await transaction.fetch(
            _OF_PERSON, conversation=row.key, person=person, since=since
        )
        return [decode_message(message) for _, message in found]

    def append(self, transaction: Transaction, row: ConversationRow, said: Sequence[Entry]) -> None:
        if not said:
            return
        history = self._cached(row) if row.messages else _History(said[0][1])
        for person, message in said:
            transaction.put(
                HistoryRow(row.key, row.messages, person, transaction.now, to_json(message))
            )
            row.messages += 1
        if history:
            self._keep(row, history, [message for _, message in said])

    def forget(self) -> None:
        self._cache.clear()
        self._size = 0

    def _cached(self, row: ConversationRow) -> _History | None:
        history = self._cache.get(row.key)
        return history if history and history.version == (row.epoch, row.messages) else None

    def _keep(self, row: ConversationRow, history: _History, added: list[Message]) -> None:
        if earlier := self._cache.pop(row.key, None):
            self._size -= earlier.size
        recent = history.recent
        for message in added:
            recent.append(message)
            history.size += _size(message)
            if len(recent) > self._length:
                history.size -= _size(recent.pop(0))
        history.version = (row.epoch, row.messages)
        self._cache[row.key] = history
        self._size += history.size
        while self._size > _CACHED_BYTES:
            self._size -= self._cache.popitem(last=False)[1].size


def _size(message: Message) -> int:
    size = _OVERHEAD + _weight(message.text)
    for quote in message.quotes:
        size += _weight(quote.text)
    return size


def _weight(text: str) -> int:
    # One emoji makes every character take four bytes, and the UTF-8 is kept beside them.
    return len(text) if text.isascii() else 5 * len(text)
