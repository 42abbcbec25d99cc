"""Posts and edits parts."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, TypedDict

from msgspec import Raw

from turnpost.adapters.telegram import render
from turnpost.adapters.telegram.errors import Migrated, Rejected
from turnpost.adapters.telegram.keys import address_of
from turnpost.adapters.telegram.payloads import Sent
from turnpost.contracts.adapter import BadFormatting, Part, Refused
from turnpost.messages import Button, Json, PostId, Reply

if TYPE_CHECKING:
    from turnpost.adapters.telegram.api import Api

_NO_PREVIEW = {"link_preview_options": {"is_disabled": True}}
_BUTTONS_IN_A_ROW = 3
# The Bot API has no error codes, only these words.
_POST_IS_GONE = re.compile(r"to edit not found|can't be edited|message_id_invalid")
_BAD_BUTTONS = re.compile(r"button|reply.markup")
_BAD_FORMATTING = re.compile(r"entit|\burl\b|too.long")


class Content(TypedDict, total=False):
    """A stored part. It goes to Telegram as it is, without being decoded first."""

    text: Raw
    entities: Raw
    reply_markup: Raw


def contents_of(reply: Reply) -> list[Json]:
    contents = render.render(reply.text)
    if not reply.buttons:
        return contents
    # Buttons cannot stand without a text.
    return _with_markup(contents or [{"text": "…"}], _keyboard(reply.buttons))


def _keyboard(buttons: Sequence[Button]) -> Json:
    keys = [{"text": button.label, "callback_data": button.value} for button in buttons]
    return {"inline_keyboard": [keys] if len(keys) <= _BUTTONS_IN_A_ROW else [[k] for k in keys]}


def _with_markup(contents: list[Json], markup: Json) -> list[Json]:
    return [*contents[:-1], contents[-1] | {"reply_markup": markup}]


async def send(api: Api, part: Part) -> PostId:
    try:
        if part.replaces and await _edit(api, part.replaces, part.content):
            return part.replaces
        try:
            return await _post(api, address_of(part.conversation), part)
        except Migrated as migrated:
            return await _post(api, {"chat_id": migrated.chat}, part)
    except Rejected as rejection:
        raise _fall_back(rejection, part.decoded()) from None


async def _post(api: Api, address: Json, part: Part) -> PostId:
    parameters = part.content | address | _NO_PREVIEW
    # Once a group has moved, the old message's id names another message.
    if part.index == 0 and part.origin.get("chat") == address["chat_id"]:
        parameters["reply_parameters"] = {
            "message_id": part.origin["message"],
            "allow_sending_without_reply": True,
        }
    sent = await api.call("sendMessage", parameters, Sent)
    return PostId(f"{address['chat_id']}:{sent.message_id}")


async def _edit(api: Api, post: PostId, content: Json) -> bool:
    """False if the post is gone. An edit without `reply_markup` removes the buttons."""
    chat, message = map(int, post.split(":"))
    target = {"chat_id": chat, "message_id": message}
    try:
        await api.call("editMessageText", content | target | _NO_PREVIEW, Sent)
    except Migrated:
        return False
    except Rejected as rejection:
        if _POST_IS_GONE.search(rejection.reason):
            return False
        if "message is not modified" not in rejection.reason:
            raise
    return True


def _fall_back(rejection: Rejected, content: Json) -> BadFormatting | Refused:
    words = {name: value for name, value in content.items() if name != "reply_markup"}
    markup = content.get("reply_markup")
    if markup and _BAD_BUTTONS.search(rejection.reason):
        return BadFormatting(str(rejection), [words])
    if content.get("entities") and _BAD_FORMATTING.search(rejection.reason):
        plain = render.plain(words)
        return BadFormatting(str(rejection), _with_markup(plain, markup) if markup else plain)
    return rejection
