"""Whether a message in a shared conversation is meant for the bot, judged with no model.

Wording says little about whom a message is for. Who has been talking with whom says most.
"""

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from turnpost.messages import Event, Message, Person
from turnpost.routing import cues
from turnpost.routing.addressing import (
    EVERYBODY,
    BotNames,
    addressee,
    calls_a_stranger,
    mentions,
    prose,
)
from turnpost.transcript import ends

RECENT_MESSAGES = 20
_SHORT = 80
"""Characters. Longer thanks may hold a request that no cue shows."""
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


class _Scene(NamedTuple):
    """Where the sender stands, in a conversation in which the bot has spoken."""

    partner: _Partner
    undisturbed: bool
    """Nobody else has spoken since the bot did."""
    was_asked: bool


def rule(event: Event, history: Sequence[Message], names: BotNames, *, listening: bool) -> Ruling:
    if event.private:
        return Ruling(True, "this is a private chat")
    if event.addressed:
        return Ruling(True, "it mentions the bot or replies to it")
    if event.sender.is_bot:
        return Ruling(False, "a bot wrote it")

    history = history[-RECENT_MESSAGES:]
    people = _people([*(message.sender for message in history), event.sender], names)
    own_words = ends(prose(event.text).strip(), cues.LONGEST)
    to = addressee(own_words, people)
    if event.for_another or people.get(to, to) not in ("", _BOT, event.sender.id, *EVERYBODY):
        return Ruling(False, "it is for somebody else")

    words = cues.plain(own_words or event.text)
    scene = _scene(event.sender.id, history, people)
    called = names.called(own_words)
    # "turnpost, draft a goodbye note" is a request, whatever words it holds.
    orders = called and not cues.is_mainly_closing(cues.plain(names.removed(own_words)))
    if not orders and cues.closes(words, was_asked=scene is not None and scene.was_asked):
        return Ruling(False, "it only thanks or signs off", sure=len(words) <= _SHORT)
    if called:
        return Ruling(True, "it calls the bot by name")

    wants_help = cues.asks(words) or cues.reports_failure(words)
    open_question = wants_help and (listening or names.named(own_words))
    if scene is None:
        return Ruling(False, "the bot is not part of this conversation", sure=not open_question)
    if cues.only_nods(words) and not (scene.was_asked or event.attachments):
        return Ruling(False, "it only acknowledges")
    if cues.speaks_to_the_room(words):
        return Ruling(False, "it is for the whole chat", sure=not open_question)
    if scene.partner is _Partner.PERSON:
        return Ruling(False, "it is talk between people", sure=not open_question)
    if mentions(own_words) or calls_a_stranger(own_words):
        return Ruling(False, "it seems to be for somebody else", sure=not wants_help)
    if cues.changes_topic(words) and not scene.was_asked:
        return Ruling(False, "it turns to another topic", sure=not wants_help)
    return _as_follow_up(words, scene, wants_help=wants_help)


def _as_follow_up(words: str, scene: _Scene, *, wants_help: bool) -> Ruling:
    partner, undisturbed, was_asked = scene
    if cues.wants_clarity(words) and (partner is _Partner.BOT or undisturbed):
        return Ruling(True, "it asks the bot to clarify", sure=undisturbed)
    if partner is _Partner.BOT:
        if was_asked:
            return Ruling(True, "it answers the bot's question", sure=undisturbed)
        sure = undisturbed and wants_help and cues.leans_on_the_past(words)
        if cues.reports_failure(words):
            return Ruling(True, "it reports that the bot's advice failed", sure)
        return Ruling(True, "it follows up on the bot's reply", sure)
    if undisturbed and wants_help and cues.picks_up(words):
        return Ruling(True, "it takes up the bot's reply", sure=False)
    doubtful = wants_help or undisturbed or partner is _Partner.BOTH
    return Ruling(False, "nothing shows that it is for the bot", sure=not doubtful)


def _scene(sender: str, history: Sequence[Message], people: dict[str, str]) -> _Scene | None:
    replies = [at for at, message in enumerate(history) if message.role == "assistant"]
    if not replies:
        return None
    lines, last = _lines(history, people), replies[-1]
    return _Scene(
        _partner(sender, lines),
        undisturbed=all(line.speaker == sender for line in lines[last + 1 :]),
        was_asked=sender in lines[last].to and cues.awaits_answer(history[last].text),
    )


def _people(senders: Sequence[Person | None], names: BotNames) -> dict[str, str]:
    """What each participant may be called, in lower case, and who that is."""
    people = {}
    for person in filter(None, senders):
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
            # Not every @word in a reply is a person: it may be a decorator or a package.
            diverted = to and (addressee(words, people) or not to.isdisjoint(people.values()))
            lines.append(_Line(_BOT, to if diverted else _answered(lines)))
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
