"""Puts buttons under a reply."""

from collections.abc import Sequence

from turnpost.adapters.slack import render
from turnpost.adapters.slack.parse import BUTTON_PREFIX
from turnpost.messages import Button, Json

_MOST_BLOCKS = 50
_MOST_BUTTONS = 25
_LONGEST_LABEL = 75


def with_buttons(parts: list[Json], buttons: Sequence[Button]) -> list[Json]:
    elements = [
        {
            "type": "button",
            "action_id": f"{BUTTON_PREFIX}{number}",
            "text": {"type": "plain_text", "text": button.label[:_LONGEST_LABEL]},
            "value": button.value,
        }
        for number, button in enumerate(buttons)
    ]
    for start in range(0, len(elements), _MOST_BUTTONS):
        row = {"type": "actions", "elements": elements[start : start + _MOST_BUTTONS]}
        parts = _with_row(parts, row)
    return parts


def without_formatting(content: Json) -> list[Json]:
    """The same words as plain text, and the same buttons."""
    blocks = content.get("blocks", [])
    words = [block for block in blocks if block["type"] != "actions"]
    parts = render.plain(content | {"blocks": words})
    for row in (block for block in blocks if block["type"] == "actions"):
        parts = _with_row(parts, row)
    return parts


def _with_row(parts: list[Json], row: Json) -> list[Json]:
    # A part without blocks cannot take the row either: any block would hide its text.
    if parts and 0 < len(blocks := parts[-1].get("blocks", ())) < _MOST_BLOCKS:
        return [*parts[:-1], parts[-1] | {"blocks": [*blocks, row]}]
    return [*parts, {"text": "Choose an answer.", "blocks": [row]}]
