"""The pattern tier. RE2 takes time linear in the text, so no message can stall it."""

import re
from collections.abc import Sequence
from unicodedata import normalize

import re2

from turnpost.contracts.agent import Agent

_OPTIONS = re2.Options()
_OPTIONS.case_sensitive = False
_OPTIONS.log_errors = False

_BOUNDARY_BESIDE_NON_ASCII = re.compile(r"\\b(?:\((?:\?:)?)?[^\W\0-\x7f]|[^\W\0-\x7f]\)?\\b")


def check_pattern(pattern: str) -> None:
    try:
        re2.compile(pattern, _OPTIONS)
    except re2.error as error:
        raise ValueError(
            f"bad pattern '{pattern}': {error.args[0].decode()}. "
            "Patterns use RE2's syntax, which has no look-around and no back-references"
        ) from None
    if _BOUNDARY_BESIDE_NON_ASCII.search(pattern):
        raise ValueError(
            rf"bad pattern '{pattern}': \b knows only ASCII letters; "
            r"write (^|\PL) before the word and (\PL|$) after it"
        )
    if "\b" in pattern:
        raise ValueError(
            rf"bad pattern {pattern!r}: \b became a backspace; "
            "write it between single quotes in TOML, or as a raw string in Python"
        )


class Patterns:
    def __init__(self, agents: Sequence[Agent]) -> None:
        self._owners = [(agent, pattern) for agent in agents for pattern in agent.patterns]
        self._set = re2.Set.SearchSet(_OPTIONS)
        for _, pattern in self._owners:
            self._set.Add(normalize("NFC", pattern))
        self._set.Compile()

    def best(self, text: str, offered: Sequence[Agent]) -> dict[Agent, str]:
        """The matching agents of the highest priority, each with a pattern of its that matched."""
        found = self._set.Match(normalize("NFC", text)) or ()
        hits = (self._owners[index] for index in sorted(found, reverse=True))
        matched = {agent: pattern for agent, pattern in hits if agent in offered}
        highest = max((agent.priority for agent in matched), default=0)
        return {agent: pattern for agent, pattern in matched.items() if agent.priority == highest}
