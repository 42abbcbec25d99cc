"""Whether a message in a shared conversation is meant for the bot, judged with no model.

Wording says little about whom a message is for. Who has been talking with whom says most.
"""

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from turnpost.messages import Event, Message
from turnpost.routing import cues
from turnpost.routing.addressing import EVERYBODY, BotNames, addressee, mentions, prose

RECENT_MESSAGES = 20
_BOT = "<bot>"


class Ruling(NamedTuple):
    respond: bool
    reason: str
    sure: bool = True
    """If not, the model decides, and `respond` holds only while none is configured."""


class _Line(NamedTuple):
    speaker: str
    to: frozenset[str]


class _Partner(Enum):
    """Whom the sender was last talking with."""

    BOT = auto()
    BOTH = auto()
    PERSON = auto()
    NOBODY = auto()


def rule(event: Event, history: Sequence[Message], names: BotNames, *, listening: bool) -> Ruling:
    if event.private:
        return Ruling(True, "this is a private chat")
    if event.addressed:
        return Ruling(True, "it mentions the bot or replies to it")
    if event.sender.is_bot:
        return Ruling(False, "a bot wrote it")

    history = history[-RECENT_MESSAGES:]
    people = _people(history, names)
    own_words = prose(event.text).strip()
    words = cues.plain(own_words or event.text)
    to = addressee(own_words, people)
    if event.for_another or people.get(to, to) not in ("", _BOT, event.sender.id, *EVERYBODY):
        return Ruling(False, "it is for somebody else")
    if cues.closes(words):
        return Ruling(False, "it only thanks or signs off")
    if names.called(own_words):
        return Ruling(True, "it calls the bot by name")
    if any(message.role == "assistant" for message in history):
        return _after_the_bot_spoke(event, words, history, people, listening=listening)
    if listening and (cues.asks(words) or cues.reports_failure(words)):
        return Ruling(False, "it is a question for the whole chat", sure=False)
    return Ruling(False, "the bot is not part of this conversation")


def _after_the_bot_spoke(
    event: Event, words: str, history: Sequence[Message], people: dict[str, str], *, listening: bool
) -> Ruling:
    sender = event.sender.id
    lines = _lines(history, people)
    partner = _partner(sender, lines)
    last_reply = max(at for at, line in enumerate(lines) if line.speaker == _BOT)
    undisturbed = all(line.speaker == sender for line in lines[last_reply + 1 :])
    was_asked = sender in lines[last_reply].to and cues.awaits_answer(history[last_reply].text)
    wants_help = cues.asks(words) or cues.reports_failure(words)

    if cues.only_nods(words) and not (was_asked or event.attachments):
        return Ruling(False, "it only acknowledges")
    if cues.speaks_to_the_room(words):
        return Ruling(False, "it is for the whole chat", sure=not (listening and wants_help))
    if cues.changes_topic(words) or mentions(prose(event.text)):
        return Ruling(False, "it turns to another topic or person", sure=not wants_help)

    if partner is _Partner.BOT:
        if cues.wants_clarity(words):
            return Ruling(True, "it asks the bot to clarify", sure=undisturbed)
        if cues.reports_failure(words):
            return Ruling(True, "it reports that the bot's advice failed", sure=undisturbed)
        if was_asked:
            return Ruling(True, "it answers the bot's question", sure=undisturbed)
        follows = cues.asks(words) and cues.leans_on_the_past(words)
        return Ruling(True, "it follows up on the bot's reply", sure=undisturbed and follows)
    if undisturbed and cues.wants_clarity(words) and partner is not _Partner.PERSON:
        return Ruling(True, "it asks the bot to clarify")
    if partner is _Partner.PERSON:
        return Ruling(False, "it is talk between people", sure=not (listening and wants_help))
    doubtful = wants_help or undisturbed or partner is _Partner.BOTH
    return Ruling(False, "nothing shows that it is for the bot", sure=not doubtful)


def _people(history: Sequence[Message], names: BotNames) -> dict[str, str]:
    """What each participant may be called, in lower case, and who that is."""
    people = {}
    for message in history:
        if person := message.sender:
            for name in (person.id, person.name, person.name.partition(" ")[0]):
                people[name.lower()] = person.id
    people.pop("", None)
    return people | dict.fromkeys(names.spellings, _BOT)


def _lines(history: Sequence[Message], people: dict[str, str]) -> list[_Line]:
    lines: list[_Line] = []
    for message in history:
        words = cues.plain(prose(message.text[: 4 * cues.LONGEST]))
        named = (mentions(words) | {addressee(words, people)}) - {"", *EVERYBODY}
        to = frozenset(people.get(name, name) for name in named)
        if message.role == "assistant":
            lines.append(_Line(_BOT, to or _answered(lines)))
        else:
            lines.append(_Line(message.sender.id if message.sender else "", to))
    return lines


def _answered(lines: Sequence[_Line]) -> frozenset[str]:
    """Whom a reply that names nobody is for."""
    for line in reversed(lines):
        if line.speaker == _BOT:
            return line.to
        if not line.to or _BOT in line.to:
            return frozenset({line.speaker})
    return frozenset()


def _partner(sender: str, lines: Sequence[_Line]) -> _Partner:
    approached = False
    for speaker, to in reversed(lines):
        if (speaker == _BOT and sender in to) or (speaker == sender and _BOT in to):
            return _Partner.BOTH if approached else _Partner.BOT
        if speaker == sender and to:
            return _Partner.PERSON
        approached |= sender in to
    return _Partner.PERSON if approached else _Partner.NOBODY
