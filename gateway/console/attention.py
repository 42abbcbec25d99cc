"""What went unanswered: ignored events, waiting approvals and failed parts."""

import asyncio
import time

import msgspec
import sqlalchemy as sa

from turnpost.console import turns
from turnpost.console.paging import Cursor, Listing
from turnpost.console.previews import Preview, preview
from turnpost.console.visit import Redirect, Screen, Visit, link
from turnpost.messages import platform_of
from turnpost.store.parts import retry_part
from turnpost.store.rows import CallRow, IgnoredRow, OutboxRow, RunRow

_calls, _ignored, _outbox = CallRow.table.c, IgnoredRow.table.c, OutboxRow.table.c
_IGNORED = Listing(
    IgnoredRow.table.select(), _ignored.at, _ignored.conversation + " " + _ignored.person
)
FAILED_PARTS = Listing(OutboxRow.table.select(), _outbox.at, _outbox.id).where(
    _outbox.state == "failed"
)


def waiting_approvals() -> Listing:
    # Going by the few open runs spares a scan of the whole audit trail.
    open_runs = _calls.run.in_(sa.select(RunRow.table.c.id))
    return Listing(CallRow.table.select(), _calls.at, _calls.id).where(
        open_runs, _calls.state == "waiting", _calls.expires_at > time.time()
    )


async def show_ignored(visit: Visit) -> Screen:
    store = visit.gateway.store
    return Screen(
        "ignored",
        people=await _IGNORED.page(store, Cursor.of(visit)),
        silent=await turns.recent(store, size=10, outcome="silent"),
    )


async def show_approvals(visit: Visit) -> Screen:
    calls = await waiting_approvals().page(visit.gateway.store, Cursor.of(visit))
    return Screen("approvals", calls=calls)


async def show_failed_parts(visit: Visit) -> Screen:
    parts = await FAILED_PARTS.page(visit.gateway.store, Cursor.of(visit))

    def shown(part: OutboxRow) -> Preview:
        platform = visit.gateway.platforms.get(platform_of(part.conversation))
        return preview(platform and platform.adapter, msgspec.json.decode(part.content))

    previews = await asyncio.to_thread(lambda: {part.id: shown(part) for part in parts.rows})
    return Screen("parts", parts=parts, previews=previews, retried=visit.text("retried"))


async def retry(visit: Visit) -> Redirect:
    part = visit.text("part")
    found = await visit.gateway.store.write(lambda transaction: retry_part(transaction, part))
    return Redirect(link("parts", retried="yes" if found else "no"))
