"""What Slack accepts in a message, and what a reader then sees."""

from collections.abc import Iterator, Sized

from turnpost.messages import Button, Json

_INLINE = ("rich_text_section", "rich_text_quote", "rich_text_preformatted")


class SlackError(Exception):
    """Answered as `{"ok": false, "error": <its message>}`."""


def require(condition: object, error: str) -> None:
    if not condition:
        raise SlackError(error)


def escape(text: str) -> str:
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def shown(message: Json) -> str:
    """Raises `SlackError` where Slack would refuse the message."""
    text, blocks = message.get("text", ""), message.get("blocks")
    require(text.strip() or blocks, "no_text")
    require(len(text) <= 4000, "msg_too_long")
    if metadata := message.get("metadata"):
        require(metadata.keys() == {"event_type", "event_payload"}, "invalid_metadata_format")
    if not blocks:
        return _unescape(text)
    try:
        require(sum(block["type"] == "table" for block in blocks) <= 1, "invalid_blocks")
        seen = "\n".join(filter(None, map(_block, _within(blocks, 50))))
        actions = [button["action_id"] for button in button_elements(message)]
    except KeyError, TypeError:
        raise SlackError("invalid_blocks") from None
    require(len(actions) == len(set(actions)), "invalid_blocks")
    require(len(seen) <= 13_200, "msg_blocks_too_long")
    return seen


def button_elements(message: Json) -> Iterator[Json]:
    for block in message.get("blocks", ()):
        if block["type"] == "actions":
            yield from block["elements"]


def as_button(element: Json) -> Button:
    return Button(element["text"]["text"], element["value"])


def _unescape(text: str) -> str:
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def _within[T: Sized](value: T, most: int) -> T:
    require(0 < len(value) <= most, "invalid_blocks")
    return value


def _block(block: Json) -> str:
    match block["type"]:
        case "rich_text":
            return "\n".join(map(_rich_text, _within(block["elements"], 10_000)))
        case "section":
            return _unescape(_within(block["text"]["text"], 3000))
        case "header":
            return _unescape(_within(block["text"]["text"], 150))
        case "table":
            rows = [[*map(_cell, _within(row, 20))] for row in _within(block["rows"], 100)]
            _within("".join(map("".join, rows)), 10_000)
            return "\n".join(map(" | ".join, rows))
        case "actions":
            for button in map(as_button, _within(block["elements"], 25)):
                _within(button.label, 75)
                _within(button.value, 2000)
            return ""
        case "divider":
            return ""
        case _:
            raise SlackError("invalid_blocks")


def _cell(cell: Json) -> str:
    return _block(cell) if cell["type"] == "rich_text" else str(_within(cell["text"], 10_000))


def _rich_text(container: Json) -> str:
    if container["type"] in _INLINE:
        return "".join(map(_leaf, container["elements"]))
    items = container["elements"]
    require(container["type"] == "rich_text_list", "invalid_blocks")
    require(container.get("indent", 0) <= 8, "invalid_blocks")
    require(all(item["type"] == "rich_text_section" for item in items), "invalid_blocks")
    return "\n".join(
        f"{f'{number}.' if container['style'] == 'ordered' else '•'} {_rich_text(item)}"
        for number, item in enumerate(items, container.get("offset", 0) + 1)
    )


def _leaf(leaf: Json) -> str:
    match leaf:
        case {"type": "text", "text": str(text)} if text:
            return text
        case {"type": "link", "url": str(url)} if url:
            return str(leaf.get("text") or url)
        case _:
            raise SlackError("invalid_blocks")
