"""Turns an agent's context into what the model reads."""

from collections.abc import Sequence
from functools import lru_cache

from turnpost.contracts.agent import Context
from turnpost.contracts.model import Said
from turnpost.knowledge import CITE_RULE
from turnpost.messages import Message, Quote
from turnpost.transcript import DATA_RULE, spoken

_LONGEST_KEPT = 2000
_SHARED_RULE = "Several people take part. Their messages open with [their name]; yours must not."


def system_prompt(context: Context, instructions: str) -> str:
    bot, agent = context.bot, context.agent
    rules = [
        f"You are {bot.name}. {bot.description}".rstrip(),
        instructions or agent.system_prompt or agent.description,
        "Write Markdown; it is converted for the platform.",
        DATA_RULE,
    ]
    if not context.event.private:
        rules.append(_SHARED_RULE)
    if agent.knowledge:
        rules.append(CITE_RULE)
    return "\n\n".join(filter(None, rules))


def messages(context: Context, text: str | None, data: Sequence[Quote]) -> list[Said]:
    event, named = context.event, not context.event.private
    quotes = (*context.background, *event.quotes, *data)
    request = Message("user", event.text if text is None else text, event.sender, quotes=quotes)
    return [
        *[_recalled(message, named) for message in context.history],
        Said("user", spoken(request, named=named), tuple(context.files)),
    ]


def _recalled(message: Message, named: bool) -> Said:
    short = len(message.text) <= _LONGEST_KEPT and not message.quotes
    return _said(message, named) if short else _said.__wrapped__(message, named)


@lru_cache(maxsize=4096)
def _said(message: Message, named: bool) -> Said:
    """Kept, since each of the conversation's next turns needs it again."""
    return Said(message.role, spoken(message, named=named))


def without_speaker(answer: str, context: Context) -> str:
    """Weak models copy the `[name]:` that they see, which would read as that person's words."""
    name, tagged, rest = answer.partition("]: ") if answer.startswith("[") else ("", "", "")
    if tagged and not context.event.private:
        people = (context.event.sender, *(message.sender for message in context.history))
        if name[1:] in (context.bot.name, *(person.name for person in people if person)):
            return rest
    return answer
