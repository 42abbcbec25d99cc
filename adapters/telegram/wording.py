"""Reads a message's text together with its entities, whose offsets count UTF-16 units."""

from collections.abc import Iterator, Sequence
from operator import attrgetter, itemgetter
from typing import NamedTuple

from turnpost.adapters.telegram.payloads import Content, Entity, User

_QUOTES = ("blockquote", "expandable_blockquote")
_NOT_SPEECH = ("code", "pre", *_QUOTES)


class Wording(NamedTuple):
    text: str
    mentions_bot: bool = False
    opens_with_another: bool = False


def read(message: Content, bot: User) -> Wording:
    """What the sender says to the bot, without the mention that opens it."""
    text, entities = _text_of(message)
    if not entities:
        return Wording(text)
    units = text.encode("utf-16-le")
    start, mentions_bot, opens_with_another = 0, False, False
    for mention in _mentions(entities):
        if _names(mention, bot, units):
            mentions_bot = True
            if mention.offset == 0:
                start = mention.end
        elif mention.offset == 0:
            opens_with_another = True
    text = _spell_out(units, entities, start)
    if start:
        text = text.lstrip(",:").lstrip()
    return Wording(text, mentions_bot, opens_with_another)


def whole_text(message: Content) -> str:
    text, entities = _text_of(message)
    return _spell_out(text.encode("utf-16-le"), entities, 0)


def _text_of(message: Content) -> tuple[str, Sequence[Entity]]:
    if message.sticker:
        return message.sticker.emoji, ()
    if message.text:
        return message.text, message.entities
    return message.caption, message.caption_entities


def _mentions(entities: Sequence[Entity]) -> Iterator[Entity]:
    """Those outside code and quotes."""
    muted_until = 0
    # Stable sorts: of two entities that start together, the one that mutes comes first.
    muting_first = sorted(entities, key=lambda entity: entity.type not in _NOT_SPEECH)
    for entity in sorted(muting_first, key=attrgetter("offset")):
        if entity.type in _NOT_SPEECH:
            muted_until = max(muted_until, entity.end)
        elif entity.type in ("mention", "text_mention") and entity.offset >= muted_until:
            yield entity


def _names(mention: Entity, bot: User, units: bytes) -> bool:
    if mention.user:
        return mention.user.id == bot.id
    handle = f"@{bot.username}".lower()
    return mention.length == len(handle) and (
        _slice(units, mention.offset, mention.end).lower() == handle
    )


def _spell_out(units: bytes, entities: Sequence[Entity], start: int) -> str:
    """Write what a model would otherwise miss: link targets, code and quotes."""
    opening: list[tuple[int, str]] = []
    closing: list[tuple[int, str]] = []
    for entity in entities:
        if entity.offset >= start and (marks := _marks(entity)):
            opening.append((entity.offset, marks[0]))
            closing.append((entity.end, marks[1]))
    pieces: list[str] = []
    # Where marks meet, inner entities close first, and all close before the next opens.
    for offset, mark in sorted([*reversed(closing), *opening], key=itemgetter(0)):
        pieces += _slice(units, start, offset), mark
        start = max(start, offset)
    return "".join([*pieces, _slice(units, start, len(units))]).rstrip()


def _marks(entity: Entity) -> tuple[str, str] | None:
    match entity.type:
        case "text_link":
            return "[", f"]({entity.url})"
        case "code":
            return "`", "`"
        case "pre":
            return f"```{entity.language}\n", "\n```"
        case kind if kind in _QUOTES:
            return "> ", "\n"
        case _:
            return None


def _slice(units: bytes, start: int, end: int) -> str:
    return units[2 * start : 2 * max(start, end)].decode("utf-16-le")
