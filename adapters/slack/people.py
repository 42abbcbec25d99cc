"""Looks up people's names."""

import asyncio
import time
from collections import OrderedDict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

from msgspec import Struct, field

from turnpost.adapters.slack.api import Api
from turnpost.adapters.slack.text import MENTION
from turnpost.contracts.adapter import Refused, Throttled
from turnpost.http import NetworkError
from turnpost.logs import log
from turnpost.messages import Person

MOST_REMEMBERED = 10_000

_MOST_MENTIONS = 20
_KEPT_SECONDS = 3600
_RETRY_SECONDS = 60
_PATIENCE_SECONDS = 3


class _Profile(Struct):
    display_name: str | None = None
    real_name: str | None = None


class _User(Struct):
    name: str | None = None
    profile: _Profile = field(default_factory=_Profile)


class _Answer(Struct):
    user: _User


@dataclass(slots=True)
class _Entry:
    name: str
    """The id, until Slack gives something better."""
    expires: float = 0
    lookup: asyncio.Task[None] | None = None


class People:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._entries = OrderedDict[str, _Entry]()
        self._paused_until = 0.0

    async def named(self, person: Person) -> Person:
        if person.name != person.id:
            return person
        return Person(person.id, await self._name(person.id), person.is_bot)

    async def with_names(self, text: str) -> str:
        """Writes each `<@ID>` as `@name`."""
        if "<@" not in text:
            return text
        names = await self._names(MENTION.findall(text))
        return MENTION.sub(lambda found: f"@{names.get(found[1], found[1])}", text)

    async def _names(self, users: Iterable[str]) -> dict[str, str]:
        asked = list(islice(dict.fromkeys(users), _MOST_MENTIONS))
        return dict(zip(asked, await asyncio.gather(*map(self._name, asked)), strict=True))

    async def _name(self, user: str) -> str:
        if entry := self._entries.get(user):
            self._entries.move_to_end(user)
        else:
            entry = self._entries[user] = _Entry(user)
            if len(self._entries) > MOST_REMEMBERED:
                self._entries.popitem(last=False)
        if not entry.lookup and time.monotonic() >= max(entry.expires, self._paused_until):
            entry.lookup = asyncio.create_task(self._look_up(user, entry))
        if entry.lookup:
            # Others wait for the same request, so a cancelled turn must not take it along.
            await asyncio.shield(entry.lookup)
        return entry.name

    async def _look_up(self, user: str, entry: _Entry) -> None:
        kept = _KEPT_SECONDS
        try:
            async with asyncio.timeout(_PATIENCE_SECONDS):
                found = (await self._api.read(_Answer, "users.info", user=user)).user
            entry.name = found.profile.display_name or found.profile.real_name or found.name or user
        except Refused as error:
            log.info("slack name unavailable", error=error)
        except Throttled as pause:
            self._paused_until, kept = time.monotonic() + pause.seconds, 0
        except NetworkError, TimeoutError:
            kept = _RETRY_SECONDS
        finally:
            entry.expires, entry.lookup = time.monotonic() + kept, None
