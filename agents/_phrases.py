"""Pieces of routing patterns, in the syntax that RE2 and `re` share."""

import re

from turnpost.contracts.agent import Context

# Not `\W`, which to RE2 includes every letter outside ASCII.
GAP = r"[\s,.:;!?…-]"
GREETING = r"(?:hi|hello|hey|hiya|howdy|yo|greetings|good (?:morning|afternoon|evening))(?: there)?"
THANKS = r"(?:thanks|thank you|thx|cheers)(?: a lot| so much| very much)?"
PREAMBLE = rf"^{GAP}*(?:(?:{GREETING}|please|pls|kindly|ok|okay|now|so|just){GAP}+)*"
ASKING = r"(?:(?:can|could|would|will) you|i (?:need|want|would like) you to) (?:please |just )?"
REQUEST = rf"{PREAMBLE}(?:{ASKING})?"
"""What may come before the verb of a request. A verb anywhere else is only being talked about."""
END = rf"(?:{GAP}+(?:please|{THANKS}))?{GAP}*$"


def alone(phrase: str) -> str:
    """Matches a message that says this and nothing more, courtesies aside."""
    return rf"{PREAMBLE}(?:{phrase}){END}"


def says(context: Context, pattern: str) -> bool:
    """Whether the start of the message matches, read as the router reads it: without the name."""
    name = rf"@?(?<!\w){re.escape(context.bot.name)}(?!\w)"
    text = re.sub(name, " ", context.event.text[:200], flags=re.IGNORECASE)
    return bool(re.search(pattern, " ".join(text.split()), re.IGNORECASE))
