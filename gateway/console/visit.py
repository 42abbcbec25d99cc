"""What a page is given, and what it gives back."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import urlencode

from turnpost.core import Gateway
from turnpost.logs import Explained
from turnpost.store.transaction import storable


class BadRequest(Explained):
    pass


@dataclass(frozen=True, slots=True)
class Visit:
    gateway: Gateway
    fields: Mapping[str, object]
    """The query of a GET, or the form of a POST."""

    def text(self, name: str, longest: int = 1000) -> str:
        value = self.fields.get(name, "")
        # Browsers send each line end as two characters.
        if not isinstance(value, str) or len(value := value.replace("\r\n", "\n")) > longest:
            raise BadRequest(f"“{name}” must be text of at most {longest:,} characters.")
        return storable(value)

    def number(self, name: str) -> int | None:
        if not (digits := self.text(name)):
            return None
        if not digits.isdecimal() or int(digits) >= 2**63:
            raise BadRequest(f"“{name}” must be a whole number from 0 to {2**63 - 1}.")
        return int(digits)

    def choice(self, name: str, options: list[str]) -> str:
        """The first option is the default."""
        if (chosen := self.text(name) or options[0]) not in options:
            raise BadRequest(f"“{name}” must be one of: {', '.join(filter(None, options))}.")
        return chosen


class Screen:
    def __init__(self, template: str, /, *, status: int = 200, **values: object) -> None:
        self.template, self.status, self.values = template, status, values


class Redirect(NamedTuple):
    location: str


type View = Callable[[Visit], Awaitable[Screen | Redirect]]


def link(page: str, **fields: object) -> str:
    query = urlencode({name: value for name, value in fields.items() if value not in (None, "")})
    return (f"/console/{page}" if page else "/") + (query and f"?{query}")
