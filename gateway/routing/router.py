"""Picks the agent: the first tier that is sure decides."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from msgspec import Struct

from turnpost.config import Settings
from turnpost.contracts.agent import Agent
from turnpost.contracts.model import Model, ModelError, NoModel, Prompt
from turnpost.logs import log
from turnpost.messages import Event, Message
from turnpost.routing import cues
from turnpost.routing.addressing import bot_names
from turnpost.routing.classifier import Classification, instructions, read_choice
from turnpost.routing.judging import excerpt
from turnpost.routing.local import LocalTier
from turnpost.routing.patterns import Patterns

_BY_NAME = (
    r"@{0}(?![\w-])",
    r"(?-i:(?![A-Z]+:)){0}(?: agent)?:\s",  # "INFO: ..." is a pasted log
    r"(?:please |(?:can|could) you )?(?:ask|use|have|let) (?:the )?{0} agent\b",
    r"(?:please |(?:can|could) you )?ask (?:the )?{0}(?:[:,]| (?:to|about|for|if|how|wh\w+)\b)",
)


class Decision(Struct, frozen=True):
    agent: Agent
    tier: str
    """`rule`, `pattern`, `local`, `model` or `default`."""
    reason: str
    classification: Classification = {}
    """Type, category, complexity and requires_approval, where the model was asked."""


class Router:
    def __init__(self, agents: Sequence[Agent], settings: Settings) -> None:
        self._bot_name = settings.bot.name
        self._model_name = settings.model.router_name
        self._patterns = Patterns(agents)
        self._local = LocalTier(agents, settings)
        name = f"({'|'.join(re.escape(agent.name) for agent in agents)})"
        self._by_name = re.compile("|".join(form.format(name) for form in _BY_NAME), re.IGNORECASE)

    async def start(self) -> None:
        """Begin loading the local tier, and return at once."""
        self._local.start()

    async def ready(self) -> None:
        """Wait until the local tier is loaded or given up, a download included."""
        await self._local.ready()

    def close(self) -> None:
        self._local.close()

    async def route(
        self,
        event: Event,
        history: Sequence[Message],
        offered: Sequence[Agent],
        model: Model,
        *,
        handle: str = "",
    ) -> Decision:
        """Choose among `offered`, which must not be empty."""
        if len(offered) == 1:
            return Decision(offered[0], "rule", "it is the only agent on offer")
        text = bot_names(self._bot_name, handle).removed(event.text)
        if decision := self._by_rule(event, text, offered):
            return decision

        matched = self._patterns.best(text, offered)
        if len(matched) == 1:
            [(agent, pattern)] = matched.items()
            shown = pattern if len(pattern) <= 80 else f"number {agent.patterns.index(pattern) + 1}"
            return Decision(agent, "pattern", f"the message matches its pattern {shown}")
        # Patterns of equal priority settle nothing, but they narrow the field.
        candidates = tuple(agent for agent in offered if not matched or agent in matched)

        followed = _followed(text, history, candidates)
        guess = await self._local.guess(text)
        # The local tier sees no history, so it may not take a follow-up from another agent.
        if guess and guess.agent in candidates and followed in (None, guess.agent):
            return Decision(guess.agent, "local", guess.reason)

        outcome = await self._by_model(event, history, candidates, model)
        if isinstance(outcome, Decision):
            return outcome
        if followed:
            return Decision(followed, "default", f"{outcome}; this follows up on its last reply")
        lowest = min(candidates, key=lambda agent: agent.priority)
        return Decision(lowest, "default", f"{outcome}; it has the lowest priority")

    def _by_rule(self, event: Event, text: str, offered: Sequence[Agent]) -> Decision | None:
        asked = self._by_name.match(text)
        wanted = (event.agent or (asked and asked[asked.lastindex or 0]) or "").casefold()
        for agent in offered:
            if agent.name.casefold() == wanted:
                return Decision(agent, "rule", "it was asked for by name")
        chat = f"{event.platform}:{event.chat}".lower()
        pinned = [a for a in offered if any(fnmatchcase(chat, pin.lower()) for pin in a.pinned)]
        if pinned:
            agent = max(pinned, key=lambda agent: agent.priority)
            return Decision(agent, "rule", "it is pinned to this chat")
        return None

    async def _by_model(
        self, event: Event, history: Sequence[Message], offered: tuple[Agent, ...], model: Model
    ) -> Decision | str:
        """The decision, or why there is none."""
        system = instructions(offered)
        if last := _last_reply(history):
            system += f"\nThe last reply was written by {last.agent or 'an unknown agent'}."
        prompt = Prompt(system, excerpt(event, history, self._bot_name), model=self._model_name)
        try:
            completion = await model.complete(prompt)
        except NoModel:
            return "no tier was sure and no model is configured"
        except ModelError as error:
            log.warning("the router's model failed", error=error)
            return "the router's model failed"
        if choice := read_choice(completion.text, offered):
            agent, reason, classification = choice
            return Decision(agent, "model", reason, classification)
        return "the router's model named no agent"


def _last_reply(history: Sequence[Message]) -> Message | None:
    return next((message for message in reversed(history) if message.role == "assistant"), None)


def _followed(text: str, history: Sequence[Message], offered: Sequence[Agent]) -> Agent | None:
    """The agent that spoke last, if the text follows up on what it said."""
    if (reply := _last_reply(history)) is None:
        return None
    words = cues.plain(text)
    answers = cues.awaits_answer(reply.text) and not cues.asks(words)
    if answers or cues.leans_on_the_past(words):
        return next((agent for agent in offered if agent.name == reply.agent), None)
    return None
