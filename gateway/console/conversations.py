"""The list of conversations, and one conversation's messages and turns."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from turnpost.console.paging import Cursor, Listing
from turnpost.console.visit import Screen, Visit
from turnpost.store import Store
from turnpost.store.history import decode_message
from turnpost.store.rows import CallRow, ConversationRow, HistoryRow, OutboxRow, TurnRow

_MESSAGES, _TURNS = 30, 15
_MESSAGES_AFTER_TURN = 6

_conversations, _history = ConversationRow.table.c, HistoryRow.table.c
_turns, _calls, _outbox = TurnRow.table.c, CallRow.table.c, OutboxRow.table.c
_LISTING = Listing(
    sa.select(*_conversations["key", "active_at", "messages", "queued", "unsent"]),
    _conversations.active_at,
    _conversations.key,
)


async def show_all(visit: Visit) -> Screen:
    store, sought = visit.gateway.store, visit.text("q").strip()
    matches = [_conversations.key.icontains(sought, autoescape=True)] if sought else []
    conversations = await _LISTING.where(*matches).page(store, Cursor.of(visit))
    ends = (
        (_history.conversation == row.key) & (_history.position == row.messages - 1)
        for row in conversations.rows
    )
    rows = await store.read(HistoryRow.table.select().where(sa.or_(sa.false(), *ends)))
    last = {row.conversation: decode_message(row.message) for row in rows}
    return Screen("conversations", conversations=conversations, last=last, sought=sought)


async def show_one(visit: Visit) -> Screen:
    """`turn` and `message` name the last of each to show."""
    store, key = visit.gateway.store, visit.text("key")
    last_turn, last_message = visit.number("turn"), visit.number("message")
    # `/api/chat` leaves turns, but no conversation's row.
    state = await store.read(ConversationRow.table.select().where(_conversations.key == key))
    turns, earlier_turn = await _up_to(store, key, _turns.seq, last_turn, _TURNS)
    if not (state or turns):
        cause = "No conversation has this key. It may have been erased."
        return Screen("problem", status=404, title="No such conversation", cause=cause)
    if turns and last_turn is not None and last_message is None:
        last_message = await _position_at(store, key, turns[-1].at) + _MESSAGES_AFTER_TURN
    messages, earlier_message = await _up_to(store, key, _history.position, last_message, _MESSAGES)
    of_turns = _calls.run.in_([turn.ref for turn in turns])
    stuck = sa.select(*_outbox["state", "error"]).where(
        _outbox.conversation == key, _outbox.error != ""
    )
    return Screen(
        "conversation",
        page="conversations",
        key=key,
        state=state[0] if state else None,
        stuck=await store.read(stuck.distinct().limit(5)),
        messages=[(row, decode_message(row.message)) for row in messages],
        turns=turns,
        calls=await store.read(CallRow.table.select().where(of_turns).order_by(_calls.at)),
        last_turn=last_turn,
        last_message=last_message,
        earlier_turn=earlier_turn,
        earlier_message=earlier_message,
    )


async def _up_to(
    store: Store, key: str, order: sa.ColumnElement[int], last: int | None, size: int
) -> tuple[Sequence[Any], int | None]:
    """A conversation's rows up to `last`, oldest first; and the `last` of the page before."""
    table = order.table
    statement = table.select().where(table.c.conversation == key)
    if last is not None:
        statement = statement.where(order <= last)
    rows = await store.read(statement.order_by(order.desc()).limit(size + 1))
    return rows[:size][::-1], getattr(rows[size], order.name) if len(rows) > size else None


async def _position_at(store: Store, key: str, moment: float) -> int:
    earlier = sa.select(_history.position).where(_history.conversation == key, _history.at < moment)
    found = await store.read(earlier.order_by(_history.position.desc()).limit(1))
    return found[0].position if found else 0
