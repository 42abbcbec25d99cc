"""What people type to steer the bot: commands, and answers to approvals."""

import re
from typing import NamedTuple

from turnpost.messages import Event

COMMANDS = {
    "help": "What I can do",
    "clear": "Forget this conversation",
    "stop": "Stop working on your request",
    "retry": "Run your last failed request again",
    "why": "How the last message was routed",
    "classify": "Which agent would answer a text",
    "usage": "Your tokens today",
}

_COMMAND = re.compile(rf"/({'|'.join(COMMANDS)}|start)(?:\s+|$)", re.IGNORECASE)
_ANSWER = re.compile(r"/?(?:(yes|approve)|no|deny)(?:\s+([0-9a-f]{6}))?[.!]*", re.IGNORECASE)


class Command(NamedTuple):
    name: str
    argument: str


class Answer(NamedTuple):
    approves: bool
    code: str
    """Names the approval. Empty in a bare `yes`."""


def command_in(event: Event, handle: str) -> Command | None:
    if event.asks_bot and (match := _COMMAND.match(text := _words(event, handle))):
        name, argument = match[1].lower(), text[match.end() :]
        # "/clear the cache on web-1" must not erase the conversation.
        if name != "clear" or not argument:
            # Telegram sends /start when a person first opens the chat.
            return Command("help" if name == "start" else name, argument)
    return None


def answer_in(event: Event, handle: str) -> Answer | None:
    if not event.for_another and (match := _ANSWER.fullmatch(_words(event, handle))):
        return Answer(bool(match[1]), (match[2] or "").lower())
    return None


def _words(event: Event, handle: str) -> str:
    """Adapters take off a mention that comes first. People also write `/clear @bot`."""
    words, _, name = event.text.strip().rpartition(" @")
    return words if words and event.addressed and _is_bot(name, handle) else event.text.strip()


def _is_bot(name: str, handle: str) -> bool:
    return name.rstrip(".!").removesuffix("[bot]").lower() == handle.lower()
