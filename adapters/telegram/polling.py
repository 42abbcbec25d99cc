"""Long polling. Asking for the updates after an id confirms all those up to it."""

import asyncio
from collections.abc import Callable
from typing import TYPE_CHECKING

import msgspec

from turnpost.adapters.telegram.payloads import UPDATE_KINDS
from turnpost.contracts.adapter import Parsed, Refused, Throttled
from turnpost.contracts.capabilities import Accept, NotStored
from turnpost.http import NetworkError
from turnpost.logs import log
from turnpost.messages import Json

if TYPE_CHECKING:
    from turnpost.adapters.telegram.api import Api

# Proxies tend to cut a connection that has been silent for 30 or 60 seconds.
_HOLD_SECONDS = 25
FIRST_PAUSE = 0.5
_LONGEST_PAUSE = 30

type Parse = Callable[[bytes], Parsed]


async def poll(api: Api, parse: Parse, accept: Accept) -> None:
    offset, pause = None, FIRST_PAUSE
    while True:
        try:
            updates = await api.call(
                "getUpdates",
                {"offset": offset, "timeout": _HOLD_SECONDS, "allowed_updates": UPDATE_KINDS},
                list[Json],
                timeout=_HOLD_SECONDS + 10,
            )
        except (NetworkError, Refused, Throttled) as error:
            log.warning("cannot poll Telegram", error=error)
            wait = error.seconds if isinstance(error, Throttled) else pause
        else:
            async with asyncio.TaskGroup() as tasks:
                taken = [tasks.create_task(_take(update, parse, accept)) for update in updates]
            # No offset outlives the call that used it, since ids start over after a quiet week.
            offset = None
            for update, task in zip(updates, taken, strict=True):
                if not task.result():
                    break
                offset = update["update_id"] + 1
            else:
                pause = FIRST_PAUSE
                continue
            wait = pause
        await asyncio.sleep(wait)
        pause = min(2 * pause, _LONGEST_PAUSE)


async def _take(update: Json, parse: Parse, accept: Accept) -> bool:
    """Whether the update may be confirmed."""
    try:
        parsed = parse(msgspec.json.encode(update))
    except ValueError as error:
        log.warning("skipped a malformed Telegram update", error=error)
        return True
    try:
        if parsed:
            await accept(parsed)
    except NotStored as error:
        log.warning("left a Telegram update for later", error=error)
        return False
    return True
