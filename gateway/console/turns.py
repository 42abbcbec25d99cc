"""Turns across conversations, and the look-up by reference id."""

import re

import sqlalchemy as sa

from turnpost.console.paging import PAGE_ROWS, Cursor, Listing, Page
from turnpost.console.visit import Redirect, Screen, Visit, link
from turnpost.store import Store
from turnpost.store.rows import InboxRow, TurnRow

SCANNED = 50_000
"""Only time is indexed, so a filter looks through this many turns at once."""
_LOOK_UP_SCANS = 20
_OUTCOMES = ["", "answered", "silent", "approval", "command", "limited", "failed"]
_REFERENCE = re.compile(r"(?<![\w:/.-])[0-9a-f]{12}\b")

_turns, _inbox = TurnRow.table.c, InboxRow.table.c
_LISTING = Listing(TurnRow.table.select(), _turns.at, _turns.ref)


async def recent(
    store: Store, before: Cursor | None = None, size: int = PAGE_ROWS, **wanted: str
) -> Page:
    """The turns whose columns have the wanted values. A short page may still have older ones."""
    listing = _LISTING.where(*(_turns[name] == value for name, value in wanted.items() if value))
    if not any(wanted.values()):
        return await listing.page(store, before, size)
    times = sa.select(_turns.at).where(_turns.at < before.at if before else sa.true())
    edge = await store.read(times.order_by(_turns.at.desc()).offset(SCANNED).limit(1))
    if not edge:
        return await listing.page(store, before, size)
    rows, older = await listing.where(_turns.at >= edge[0].at).page(store, before, size)
    return Page(rows, older or Cursor(edge[0].at))


async def show(visit: Visit) -> Screen:
    outcome = visit.choice("outcome", _OUTCOMES)
    turns = await recent(visit.gateway.store, Cursor.of(visit), outcome=outcome)
    return Screen("turns", turns=turns, outcome=outcome, outcomes=_OUTCOMES)


async def find(visit: Visit) -> Screen | Redirect:
    """Takes a reference id, alone or in the sentence that gave it; else a piece of a key."""
    store, sought = visit.gateway.store, visit.text("q").strip()
    if not (match := _REFERENCE.search(sought.lower())):
        return Redirect(link("conversations", q=sought))
    ref, before = match[0], Cursor.of(visit)
    if queued := await store.read(sa.select(_inbox.conversation).where(_inbox.ref == ref)):
        return Redirect(link("conversation", key=queued[0].conversation))
    for _ in range(_LOOK_UP_SCANS):
        found, before = await recent(store, before, ref=ref)
        if found:
            place = link("conversation", key=found[0].conversation, turn=found[0].seq)
            return Redirect(f"{place}#{ref}")
        if not before:
            break
    return Screen("not-found", status=404, ref=ref, older=before)
