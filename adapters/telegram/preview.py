"""A part roughly as Telegram shows it."""

from turnpost.adapters.telegram.render import read_back
from turnpost.markup.html import to_html
from turnpost.messages import Json


def as_html(content: Json) -> str:
    return to_html(read_back(content))
