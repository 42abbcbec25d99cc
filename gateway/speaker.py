"""Has the bot speak first, for `/api/send` and for schedules."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from turnpost.access import Access
from turnpost.contracts.agent import Agent
from turnpost.intake import Intake, unfit
from turnpost.messages import ConversationKey, Event, Person
from turnpost.platforms import Platforms
from turnpost.secrets import redact
from turnpost.store.conversation import Kind, new_id


@dataclass(frozen=True, slots=True)
class Openings:
    """Makes the operator's events. Raises ValueError, saying why, if one cannot be carried out."""

    platforms: Platforms
    agents: Sequence[Agent]
    access: Access

    def prompt(self, to: str, text: str, source: str, key: str = "", agent: str = "") -> Event:
        event = replace(self.post(to, text, source, key), agent=agent)
        agents = {each.name: each for each in self.agents}
        if agent and agent not in agents:
            raise ValueError(f"there is no agent {agent[:60]!r} (registered: {', '.join(agents)})")
        if not any(agents[name].is_offered(event) for name in ([agent] if agent else agents)):
            refusal = f"{agent} is not offered there" if agent else "no agent is offered there"
            raise ValueError(f"{refusal}; add {event.platform}:{event.chat} to its allow")
        return event

    def post(self, to: str, text: str, source: str, key: str = "") -> Event:
        name, _, rest = to.partition(":")
        if not (platform := self.platforms.get(name)):
            known = ", ".join(self.platforms) or "none"
            raise ValueError(f"the platform {name[:40]!r} is not configured (configured: {known})")
        adapter, conversation = platform.adapter, ConversationKey(to)
        if not re.fullmatch(adapter.key_pattern, rest[:1000], re.ASCII):
            form = adapter.key_form or adapter.key_pattern
            raise ValueError(f"malformed conversation key: write {name}:{form}")
        event = Event(
            key=f"{source} {key or new_id()}",
            conversation=conversation,
            chat=self.access.listed_chat(platform, adapter.chat_of(conversation)),
            # No platform has brackets in its ids, so nobody can pass for this sender.
            sender=Person(f"({source})", source),
            text=redact(text),
            public=adapter.may_be_public,
            addressed=True,
        )
        if problem := unfit(event):
            raise ValueError(problem)
        return event


@dataclass(frozen=True, slots=True)
class Speaker:
    openings: Openings
    intake: Intake

    async def post(self, to: str, text: str, *, source: str, key: str = "") -> None:
        """Post the text, once for each `key`."""
        await self.intake.speak_first(self.openings.post(to, text, source, key), Kind.POST)

    async def prompt(self, to: str, text: str, *, source: str, key: str, agent: str) -> None:
        """Post an agent's answer to the text, once for each `key`."""
        event = self.openings.prompt(to, text, source, key, agent)
        await self.intake.speak_first(event, Kind.PROMPT)
