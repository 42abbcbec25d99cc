"""Brings each platform up, and keeps its events coming."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from turnpost.access import PAIRING_SECONDS, Access, new_pairing_code
from turnpost.background import Background
from turnpost.config.settings import ServerSettings
from turnpost.contracts.adapter import Throttled
from turnpost.contracts.capabilities import Listens, Recovers
from turnpost.http import NetworkError
from turnpost.intake import Intake
from turnpost.logs import log
from turnpost.platforms import Platform
from turnpost.store import Store, StoreError, Transaction, notes
from turnpost.store.conversation import new_id
from turnpost.store.rows import Note
from turnpost.syntax import COMMANDS

_START_SECONDS = 10
_LEAD_SECONDS = 10
_LISTEN_AGAIN_SECONDS = 2
_RECOVERY_SECONDS = 300
_PORT_OPENS_SECONDS = 1  # the server opens its port just after start-up


@dataclass(slots=True)
class Connections:
    server: ServerSettings
    store: Store
    intake: Intake
    access: Access
    tasks: Background
    announce: Callable[[str], None]
    replicated: bool
    _replica: str = field(default_factory=new_id)

    async def open(self, platform: Platform) -> None:
        """A refused token stops start-up. A platform that is only down must not stop the others."""
        if await self._start(platform):
            self._attend(platform)
        else:
            self.tasks.start(self._open_later(platform))

    async def _open_later(self, platform: Platform) -> None:
        pause = 1
        while not await self._start(platform):
            await asyncio.sleep(pause)
            pause = min(pause * 2, 30)
        self._attend(platform)

    async def _start(self, platform: Platform) -> bool:
        try:
            async with asyncio.timeout(_START_SECONDS):
                if platform.starter:
                    await platform.starter.start(self.server.webhook_url(platform.name), COMMANDS)
        except (NetworkError, Throttled, TimeoutError) as error:
            log.warning("platform not reached; will try again", platform=platform.name, error=error)
            return False
        platform.ready = True
        return True

    def _attend(self, platform: Platform) -> None:
        if (listener := platform.listener) and listener.listening:
            self.tasks.repeat(_LISTEN_AGAIN_SECONDS, lambda: self._listen(platform.name, listener))
        if recoverer := platform.recoverer:
            self.tasks.start(self._keep_recovering(platform.name, recoverer))
        if self.access.admits_nobody(platform):
            self.tasks.start(self._offer_pairing(platform))

    async def _listen(self, name: str, listener: Listens) -> None:
        if not (self.replicated and listener.one_listener):
            await listener.listen(self.intake.accept)
        elif await self._leads(f"listen {name}", _LEAD_SECONDS):
            listening = self.tasks.start(listener.listen(self.intake.accept))
            try:
                while not listening.done() and await self._leads(f"listen {name}", _LEAD_SECONDS):
                    await asyncio.wait([listening], timeout=_LEAD_SECONDS / 4)
            finally:
                listening.cancel()
                with suppress(StoreError):  # so that another replica need not wait for the lapse
                    await self._leads(f"listen {name}", 0)

    async def _keep_recovering(self, name: str, recoverer: Recovers) -> None:
        async def recover() -> None:
            if self.replicated and not await self._leads(f"recover {name}", _RECOVERY_SECONDS * 2):
                return
            key, now = f"recovered {name}", time.time()
            last = await self.store.write(lambda transaction: transaction.get(Note, key))
            # With an overlap, since a delivery is listed only once it has timed out.
            if last and (resent := await recoverer.recover(last.at - 60)):
                log.info("missed webhooks requested again", platform=name, count=resent)
                return  # the next round sees whether they arrived

            async def remember(transaction: Transaction) -> None:
                transaction.put(Note(key, "", now))

            await self.store.write(remember)

        await asyncio.sleep(_PORT_OPENS_SECONDS)
        self.tasks.repeat(_RECOVERY_SECONDS, recover)

    async def _offer_pairing(self, platform: Platform) -> None:
        while self.access.admits_nobody(platform):
            code = await self.store.insist(new_pairing_code)
            self.announce(
                f"Nobody is allowed on {platform.name} yet. To become its admin, send "
                f"@{platform.adapter.handle} this code within {PAIRING_SECONDS // 60} minutes: "
                f"{code}"
            )
            await asyncio.sleep(PAIRING_SECONDS)

    async def _leads(self, job: str, seconds: float) -> bool:
        return await self.store.write(
            lambda transaction: notes.lead(transaction, job, self._replica, seconds)
        )
