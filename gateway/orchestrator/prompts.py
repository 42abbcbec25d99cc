"""Turns an agent's context into what the model reads."""

from collections.abc import Sequence
from copy import replace

from turnpost.contracts.agent import Context
from turnpost.contracts.model import FilesRefused, Prompt, PromptTooLong, Said
from turnpost.knowledge import CITE_RULE, Library
from turnpost.messages import Event, Message, Quote
from turnpost.transcript import DATA_RULE, abridged, spoken

_ABRIDGED = 1000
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
    event = context.event
    quotes = (*context.background, *event.quotes, *data)
    request = Message("user", event.text if text is None else text, event.sender, quotes=quotes)
    last = Said("user", spoken(request, named=not event.private), tuple(context.files))
    return [*_said(context.history, event), last]


def lighten(prompt: Prompt, context: Context, refusal: FilesRefused | PromptTooLong) -> str:
    """Take out what the model refused. Returns what to tell the person, if anything changed."""
    said = prompt.messages
    assert isinstance(said, list)
    too_long = isinstance(refusal, PromptTooLong)
    if too_long:
        # Or one long paste would fail every turn that follows it.
        earlier = _said([abridged(each, _ABRIDGED) for each in context.history], context.event)
        if said[: len(earlier)] != earlier:
            said[: len(earlier)] = earlier
            return "The earlier messages are too long for the model, so I read only parts of them."
    if not any(each.files for each in said):
        return ""
    said[:] = map(_without_files, said)
    names = ", ".join(file.name for file in context.files)
    reason = "it is too much for the model" if too_long else "the model takes no such files"
    return f"I could not read {names}: {reason}."


def _without_files(said: Said) -> Said:
    if not said.files:
        return said
    return replace(said, files=(), text=f"{said.text}\n\n(The attached files could not be read.)")


def _said(history: Sequence[Message], event: Event) -> list[Said]:
    named = not event.private
    return [Said(message.role, spoken(message, named=named)) for message in history]


def passages(library: Library, context: Context) -> list[Quote]:
    """A request such as "and on Windows?" finds little without what it points at."""
    event = context.event
    earlier = [message.text for message in context.history if message.role == "user"]
    shown = " ".join(quote.text[:1000] for quote in (*event.quotes, *context.background[:1]))
    found = library.search(event.text)
    for hint in filter(None, (shown, *earlier[-1:])):
        found += library.search(f"{event.text} {hint}", 3)
    return list(dict.fromkeys(found))


def without_speaker(answer: str, context: Context) -> str:
    """Weak models copy the `[name]:` that they see, which would read as that person's words."""
    name, tagged, rest = answer.partition("]: ") if answer.startswith("[") else ("", "", "")
    if tagged and not context.event.private:
        people = (context.event.sender, *(message.sender for message in context.history))
        if name[1:] in (context.bot.name, *(person.name for person in people if person)):
            return rest
    return answer
