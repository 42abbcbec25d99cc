"""Turns what Slack says a message holds into text for a model."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from turnpost.adapters.slack.payloads import Identity, Posted
from turnpost.messages import Json, Quote

MENTION = re.compile(r"<@(\w{1,64})(?:\|[^<>]*)?>")

_OPENING = re.compile(rf"\s*{MENTION.pattern}[,:]?\s*")
_CODE_OR_QUOTE = re.compile(r"(?s:```.*?```)|`[^`\n]+`|^&gt;&gt;&gt;(?s:.*)|^&gt;.*", re.MULTILINE)
_BRACKETED = re.compile(r"<([^<>|]+)(?:\|([^<>]*))?>")
_DEEPEST_INDENT = 8


def opening_mention(source: str) -> tuple[str, str]:
    """The id of whoever the text opens with, if anybody, and the rest."""
    found = _OPENING.match(source)
    return (found[1], source[found.end() :]) if found else ("", source)


def mentions(source: str, user: str) -> bool:
    """Whether the user is mentioned outside code and quotes."""
    return f"<@{user}" in source and user in MENTION.findall(_CODE_OR_QUOTE.sub(" ", source))


def readable(source: str, bot: Identity | None = None) -> str:
    """Undo Slack's escapes and show each link's target. Mentions of others stay as `<@ID>`."""
    if "<" in source:
        source = _BRACKETED.sub(lambda found: _unbracket(found[1], found[2], bot), source)
    if "&" in source:
        source = source.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
    return source


def _unbracket(target: str, label: str | None, bot: Identity | None) -> str:
    match target[0]:
        case "@":
            return f"@{bot.user}" if bot and target[1:] == bot.user_id else f"<{target}>"
        case "#":
            return f"#{label or target[1:]}"
        case "!":
            return label or f"@{target[1:]}"
        case _ if label and target in (f"mailto:{label}", f"tel:{label}", f"http://{label}"):
            return label  # Slack made this link by itself
        case _:
            return _link(target, label)


def _link(url: str, label: str | None) -> str:
    return f"[{label}]({url})" if label and label != url else url


def whole_text(message: Posted) -> str:
    """All that a bot's post shows. Beside blocks, its `text` is only the notification."""
    blocks = msgspec.json.decode(message.blocks) if message.blocks else None
    shown = _lines(blocks) or readable(message.text or "")
    return "\n".join(filter(None, [shown, *map(_attached, message.attachments or ())]))


def quotes(message: Posted) -> tuple[Quote, ...]:
    """Forwarded messages, pasted tables and previews, which all arrive as attachments."""
    return tuple(
        Quote(_origin(attachment), text)
        for attachment in message.attachments or ()
        if (text := _attached(attachment))
    )


def _origin(attachment: Json) -> str:
    if attachment.get("is_share") or attachment.get("is_msg_unfurl"):
        return f"message forwarded from {attachment.get('author_name') or 'somebody'}"
    return "attachment"


def _attached(attachment: Json) -> str:
    pieces = [attachment.get(name) for name in ("pretext", "title", "title_link", "text")]
    if isinstance(fields := attachment.get("fields"), list):
        pieces += [f"{f.get('title')}: {f.get('value')}" for f in fields if isinstance(f, dict)]
    pieces += [attachment.get("blocks")]
    # Where a forwarded message has blocks, its `text` may be only the notification, or empty.
    if forwarded := _lines(attachment.get("message_blocks")):
        pieces = [forwarded]
    return _lines(pieces) or _shown(attachment.get("fallback"))


def _lines(nodes: Any) -> str:
    return "\n".join(filter(None, map(_shown, nodes))) if isinstance(nodes, list) else ""


def _shown(node: Any) -> str:
    """A block or element, close to Markdown. Anything unknown shows as nothing."""
    match node:
        case str():
            return readable(node)
        case list():
            return _lines(node)
        case {"type": "text", "text": str(text), "style": {"code": True}}:
            return f"`{text}`"
        case {"type": "text" | "raw_text" | "raw_number" | "markdown", "text": str(text)}:
            return text
        case {"type": "link", "url": str(url)}:
            return _link(url, node.get("text"))
        case {"type": "user", "user_id": str(user)}:
            return f"<@{user}>"
        case {"type": "channel", "channel_id": str(channel)}:
            return f"#{channel}"
        case {"type": "broadcast", "range": str(group)} | {"usergroup_id": str(group)}:
            return f"@{group}"
        case {"type": "emoji", "name": str(name)}:
            return f":{name}:"
        case {"type": "rich_text_section", "elements": list(elements)}:
            return "".join(map(_shown, elements))
        case {"type": "rich_text_quote", "elements": list(elements)}:
            return "> " + "".join(map(_shown, elements)).replace("\n", "\n> ")
        case {"type": "rich_text_preformatted", "elements": list(elements)}:
            return f"```\n{''.join(map(_shown, elements))}\n```"
        case {"type": "rich_text_list", "elements": list()}:
            return "\n".join(_items(node))
        case {"type": "table", "rows": list(rows)}:
            return "\n".join(" | ".join(map(_shown, row)) for row in rows if isinstance(row, list))
        case {"message": {"blocks": list(blocks)}}:
            return _lines(blocks)
        case {"type": "actions"}:
            return ""
        case dict():
            return _lines([node.get(name) for name in ("text", "fields", "elements", "alt_text")])
        case _:
            return ""


def _items(node: Json) -> Iterator[str]:
    indent, offset = (n if isinstance(n, int) else 0 for n in map(node.get, ("indent", "offset")))
    margin = "   " * max(0, min(indent, _DEEPEST_INDENT))
    for number, item in enumerate(node["elements"], offset + 1):
        marker = f"{number}." if node.get("style") == "ordered" else "-"
        yield f"{margin}{marker} {_shown(item)}"
