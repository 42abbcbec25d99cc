"""Has the bot speak first, for `/api/send` and for schedules."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from turnpost.access import Access
from turnpost.contracts.agent import Agent
from turnpost.intake import Intake, unfit
from turnpost.messages import ConversationKey, Event, Person
from turnpost.platforms import Platforms
from turnpost.secrets import redact
from turnpost.store.conversation import Kind, new_id


@dataclass(frozen=True, slots=True)
class Speaker:
    """Each method raises ValueError, saying why, if the request cannot be carried out."""

    platforms: Platforms
    agents: Sequence[Agent]
    access: Access
    intake: Intake

    async def post(self, to: str, text: str, *, source: str, key: str = "") -> None:
        """Post the text, once for each `key`."""
        await self.intake.speak_first(self.event(to, text, source, key), Kind.POST)

    async def prompt(self, to: str, text: str, *, source: str, key: str, agent: str) -> None:
        """Post an agent's answer to the text, once for each `key`."""
        await self.intake.speak_first(self.event(to, text, source, key, agent), Kind.PROMPT)

    def event(self, to: str, text: str, source: str, key: str = "", agent: str = "") -> Event:
        name, _, rest = to.partition(":")
        if not (platform := self.platforms.get(name)):
            known = ", ".join(self.platforms) or "none"
            raise ValueError(f"the platform {name[:40]!r} is not configured (configured: {known})")
        adapter, conversation = platform.adapter, ConversationKey(to)
        if not re.fullmatch(adapter.key_pattern, rest[:1000], re.ASCII):
            raise ValueError(
                f"malformed conversation key: {name}: must be followed by {adapter.key_pattern}"
            )
        event = Event(
            key=f"{source} {key or new_id()}",
            conversation=conversation,
            chat=self.access.listed_chat(platform, adapter.chat_of(conversation)),
            # No platform has brackets in its ids, so nobody can pass for this sender.
            sender=Person(f"({source})", source),
            text=redact(text),
            public=adapter.may_be_public,
            addressed=True,
            agent=agent,
        )
        if problem := unfit(event) or (agent and self._unavailable(agent, event)):
            raise ValueError(problem)
        return event

    def _unavailable(self, name: str, event: Event) -> str:
        agents = {agent.name: agent for agent in self.agents}
        if name not in agents:
            return f"there is no agent {name[:60]!r} (registered: {', '.join(agents)})"
        if not agents[name].is_offered(event):
            return f"{name} is not offered there; add {event.platform}:{event.chat} to its allow"
        return ""
