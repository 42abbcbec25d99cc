"""What the gate and the router share when they ask a model to judge a conversation."""

from collections.abc import Sequence

from turnpost.contracts.agent import Agent
from turnpost.contracts.model import Said
from turnpost.messages import Event, Message, Quote
from turnpost.transcript import abridged, transcript

EARLIER_MESSAGES = 6
EARLIER_CHARS, LAST_CHARS, REASON_CHARS = 400, 2000, 200


def excerpt(event: Event, history: Sequence[Message], bot_name: str) -> list[Said]:
    """The end of the conversation, cut so that a judgement costs little whatever was pasted."""
    files = (Quote("attached file", attachment.name) for attachment in event.attachments)
    last = Message("user", event.text, event.sender, quotes=(*event.quotes, *files))
    text = f"Last message:\n{transcript([abridged(last, LAST_CHARS)], bot_name)}"
    if history:
        earlier = (abridged(message, EARLIER_CHARS) for message in history[-EARLIER_MESSAGES:])
        text = f"Earlier messages:\n{transcript(earlier, bot_name)}\n\n{text}"
    return [Said("user", text)]


def roster(agents: Sequence[Agent]) -> str:
    return "\n".join(f"- {agent.name}: {_about(agent)}" for agent in agents)


def brief(reasoning: str) -> str:
    return " ".join(reasoning[:REASON_CHARS].split())


def _about(agent: Agent) -> str:
    skills = f"Can: {', '.join(agent.capabilities)}." if agent.capabilities else ""
    samples = "; ".join(f'"{example}"' for example in agent.examples[:2])
    return " ".join(filter(None, [agent.description, skills, samples and f"As in: {samples}"]))
