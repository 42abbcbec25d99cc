"""Posts and edits parts and previews."""

import time
from typing import TypedDict

import msgspec

from turnpost.adapters.slack.allowance import Allowance
from turnpost.adapters.slack.api import Api
from turnpost.adapters.slack.buttons import without_formatting
from turnpost.adapters.slack.errors import SlackRefused
from turnpost.adapters.slack.keys import place_of
from turnpost.contracts.adapter import BadFormatting, Part, Rate, Throttled
from turnpost.messages import ConversationKey, Json, PostId

METADATA_TYPE = "turnpost_part"

# The whole workspace shares about 50 edits a minute. The rest are kept for finished answers.
PREVIEWS_PER_MINUTE = 40

_WORKSPACE_RATE = Rate("slack", 300, 60)
_BAD_FORMATTING = ("invalid_blocks", "invalid_blocks_format", "msg_blocks_too_long", "msg_too_long")
_UNEDITABLE = ("message_not_found", "cant_update_message", "edit_window_closed")
_NOT_A_MEMBER = ("not_in_channel", "channel_not_found")


class Content(TypedDict, total=False):
    """A stored part. Its words go to Slack as they are, without being decoded first."""

    text: msgspec.Raw
    blocks: msgspec.Raw
    mrkdwn: bool


def rates(conversation: ConversationKey) -> tuple[Rate, ...]:
    return Rate(_scope(place_of(conversation)[0]), 1, 1), _WORKSPACE_RATE


def _scope(channel: str) -> str:
    return f"slack:{channel}"


class Poster:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._previews = Allowance(PREVIEWS_PER_MINUTE)
        self._no_previews_until = 0.0

    async def send(self, part: Part) -> PostId:
        try:
            return await self._deliver(part, {"part": part.id})
        except SlackRefused as refusal:
            if refusal.code in _BAD_FORMATTING:
                raise BadFormatting(str(refusal), without_formatting(part.decoded())) from None
            raise

    async def preview(self, part: Part) -> PostId | None:
        # The answer to a slash command may have to go to another channel than its conversation's.
        if "user" in part.origin or not self._may_preview():
            return part.replaces
        return await self._deliver(part, {"part": part.id, "preview": True})

    def _may_preview(self) -> bool:
        """A first preview counts too, though it is no edit: it pays for the final one."""
        return time.monotonic() >= self._no_previews_until and self._previews.take()

    async def _deliver(self, part: Part, marker: Json) -> PostId:
        channel, thread = place_of(part.conversation)
        message = {
            **part.content,
            "channel": channel,
            "metadata": {"event_type": METADATA_TYPE, "event_payload": marker},
        }
        if part.replaces and await self._edit(part.replaces, message):
            return part.replaces
        message["unfurl_links"] = message["unfurl_media"] = False
        if thread:
            message["thread_ts"] = thread
        try:
            return await self._api.post("chat.postMessage", message, _scope(channel))
        except SlackRefused as refusal:
            # A slash command works in any channel, even one that the bot cannot post in.
            if refusal.code in _NOT_A_MEMBER and (user := part.origin.get("user")):
                return await self._api.post("chat.postMessage", message | {"channel": user})
            raise

    async def _edit(self, post: PostId, message: Json) -> bool:
        # Unlike a post, an edit turns bare names into mentions unless `parse` is off.
        edit = {"blocks": [], **message, "ts": post, "parse": "none"}
        try:
            await self._api.post("chat.update", edit)
        except Throttled as pause:
            self._no_previews_until = time.monotonic() + pause.seconds
            raise
        except SlackRefused as refusal:
            if refusal.code in _UNEDITABLE:
                return False
            raise
        return True
