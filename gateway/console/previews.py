"""A part as its platform would show it."""

from typing import NamedTuple

import msgspec

from turnpost.contracts.capabilities import Previews
from turnpost.messages import Json


class Preview(NamedTuple):
    html: str | None
    """Escaped by the adapter. None if it has no previews."""
    payload: str


def preview(adapter: object, content: Json) -> Preview:
    """Takes an adapter or its class."""
    html = adapter.as_html(content) if isinstance(adapter, Previews) else None
    return Preview(html, msgspec.json.format(msgspec.json.encode(content)).decode())
