"""GitHub never retries a webhook by itself, but an App can ask it to."""

import asyncio
from collections import defaultdict
from datetime import datetime

from msgspec import Struct

from turnpost.adapters.github.api import Api
from turnpost.adapters.github.events import NEW_TEXT
from turnpost.adapters.github.rest import Rejected
from turnpost.contracts.adapter import Throttled
from turnpost.logs import log

DELIVERIES = "app/hook/deliveries"
_MOST_TRIES = 10


class Delivery(Struct):
    id: int
    guid: str
    """The same for a delivery and all its redeliveries."""
    delivered_at: datetime
    event: str
    action: str | None = None
    status: str = ""
    status_code: int | None = None

    @property
    def arrived(self) -> bool:
        return 200 <= (self.status_code or 0) < 300

    @property
    def may_mention(self) -> bool:
        return self.event in NEW_TEXT and self.action in (NEW_TEXT[self.event], "edited")


async def redeliver(api: Api, since: float) -> int:
    resent = 0
    for delivery in await _missed(api, since):
        resent += await _resend(api, delivery)
    return resent


async def _missed(api: Api, since: float) -> list[Delivery]:
    """Oldest first, so that each conversation gets its events in order."""
    failed: dict[str, Delivery] = {}
    arrived = set[str]()
    # Tries with no other delivery arriving between them count as one: that is an outage.
    tries = defaultdict[str, set[int]](set)
    async for page in api.pages(list[Delivery], DELIVERIES):  # newest first
        # GitHub's times are whole seconds.
        recent = [each for each in page if each.delivered_at.timestamp() >= int(since)]
        for each in recent:
            if each.arrived:
                arrived.add(each.guid)
            elif each.may_mention:
                failed[each.guid] = each
                if each.status_code != 503:  # the store is down, and what it need not take arrives
                    tries[each.guid].add(len(arrived))
        if len(recent) < len(page):
            break
    missed = []
    for guid in failed.keys() - arrived:
        if len(tries[guid]) < _MOST_TRIES:
            missed.append(failed[guid])
        else:
            log.error("a webhook keeps failing while others arrive; given up", delivery=guid)
    return sorted(missed, key=lambda delivery: (delivery.delivered_at, delivery.id))


async def _resend(api: Api, delivery: Delivery) -> bool:
    while True:
        try:
            await api.call("POST", f"{DELIVERIES}/{delivery.id}/attempts")
        except Throttled as pause:
            await asyncio.sleep(pause.seconds)
        except Rejected as error:
            log.warning("GitHub will not resend a webhook", delivery=delivery.guid, error=error)
            return False
        else:
            return True
