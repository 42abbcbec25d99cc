"""Mattermost for turnpost: events from an outgoing webhook, replies through the REST API."""

import hmac
import re
from collections.abc import Mapping
from typing import Any

import msgspec

from turnpost.contracts.adapter import Adapter, Parsed, Part, Refused, Throttled, Webhook
from turnpost.contracts.capabilities import Role
from turnpost.contracts.settings import NO_SECRET, PlatformSettings, Secret, Url
from turnpost.http import Unanswered
from turnpost.markup.blocks import BOLD, CODE, ITALIC, STRIKE, Block, Span, text_of
from turnpost.markup.characters import without_mentions
from turnpost.markup.parse import parse
from turnpost.markup.split import split
from turnpost.markup.text import margins
from turnpost.messages import ConversationKey, Event, Json, Person, PostId, Reply

LONGEST = 16_383


class MattermostSettings(PlatformSettings):
    url: Url
    webhook_token: Secret = NO_SECRET


class _Payload(msgspec.Struct):
    token: str
    channel_id: str
    post_id: str
    user_id: str
    user_name: str
    text: str


class Mattermost(Adapter[MattermostSettings]):
    name = "mattermost"
    settings_type = MattermostSettings
    key_pattern = r"[a-z0-9]{26}"
    needs_mention = True

    def verify(self, webhook: Webhook, now: float) -> bool:
        secret = self.settings.webhook_token.get_secret_value()
        try:
            token = msgspec.json.decode(webhook.body, type=_Payload).token
        except ValueError, RecursionError:
            return False
        return bool(secret) and hmac.compare_digest(token.encode(), secret.encode())

    def parse(self, webhook: Webhook) -> Parsed:
        post = msgspec.json.decode(webhook.body, type=_Payload)
        mention = re.match(rf"@{re.escape(self.handle)}[:,]?(\s+|$)", post.text, re.IGNORECASE)
        if not mention or post.user_name == self.handle:
            return None
        return Event(
            key=f"mattermost:{post.post_id}",
            conversation=ConversationKey(f"mattermost:{post.channel_id}"),
            chat=post.channel_id,
            sender=Person(post.user_id, post.user_name),
            text=post.text[mention.end() :],
            addressed=True,
            origin={"post": post.post_id},
            branch=post.post_id,
        )

    @classmethod
    def render(cls, reply: Reply) -> list[Json]:
        return split(parse(reply.text), _write, LONGEST)

    async def send(self, part: Part) -> PostId:
        post = part.content | {
            "channel_id": _channel(part),
            "root_id": await self._thread_of(part),
            # `unsafe_links` keeps Mattermost from loading previews.
            "props": {"turnpost_part": part.id, "unsafe_links": "true"},
        }
        return PostId((await self._call("posts", post))["id"])

    # Optional: each of the next three is used because the adapter has it.

    async def start(self, webhook_url: str, commands: Mapping[str, str]) -> None:
        me = await self._call("users/me")
        self.handle, self._own_id = me["username"], me["id"]

    async def find(self, part: Part) -> PostId | None:
        since = int((part.created_at - 60) * 1000)  # the two clocks may differ
        recent = await self._call(f"channels/{_channel(part)}/posts?since={since}")
        for post in recent["posts"].values():
            if post["user_id"] == self._own_id and post["props"].get("turnpost_part") == part.id:
                return PostId(post["id"])
        return None

    async def role_of(self, event: Event) -> Role:
        """The webhook does not say whether the sender is a bot."""
        user = await self._call(f"users/{event.sender.id}")
        return Role.NONE if user.get("is_bot") else Role.USER

    async def _thread_of(self, part: Part) -> str:
        if not part.origin:
            return ""
        try:
            question = await self._call(f"posts/{part.origin['post']}")
        except Refused:  # it was deleted
            return ""
        return str(question["root_id"] or question["id"])

    async def _call(self, path: str, body: Json | None = None) -> Any:
        response = await self.http.request(
            "POST" if body else "GET",
            f"{self.settings.url.rstrip('/')}/api/v4/{path}",
            headers={"Authorization": f"Bearer {self.settings.token.get_secret_value()}"},
            json=body,
        )
        if response.status == 429:
            raise Throttled(float(response.headers.get("Retry-After", 1)))
        if response.status >= 500:
            raise Unanswered(f"Mattermost answered {response.status}")
        if response.status >= 300:
            raise Refused(
                f"Mattermost answered {response.status}; check mattermost.url and "
                "mattermost.token, and that the bot is in the channel"
            )
        return response.json()


def _channel(part: Part) -> str:
    return part.conversation.removeprefix("mattermost:")


def _write(blocks: list[Block]) -> tuple[Json, float]:
    """Markdown written anew from the blocks, so that no mention or image gets through."""
    pieces = []
    for block in blocks:
        if block.kind == "code":
            code = text_of(block.spans)
            text = f"{_fence(code, 3)}{block.language}\n{code}\n{_fence(code, 3)}"
        else:
            text = "***" if block.kind == "rule" else "".join(map(_inline, block.spans))
            text = f"{'#' * block.level} {text}" if block.kind == "heading" else text
        first, rest = margins(block.path, block.shared, "> ")
        first, rest = re.sub("[•◦▪]", "-", first), f"\n{rest}"
        pieces += ["\n" if block.tight else "\n\n", first + text.replace("\n", rest)]
    message = "".join(pieces[1:])
    return {"message": message}, len(message) / LONGEST


def _inline(span: Span) -> str:
    if not (words := span.text.strip()):
        return span.text
    if span.style & CODE:
        text = f"{_fence(words, 1)} {words} {_fence(words, 1)}"
    else:
        text = without_mentions(re.sub(r"[\\`*_~\[\]<>#|&!]", r"\\\g<0>", words))
    for style, mark in ((STRIKE, "~~"), (ITALIC, "*"), (BOLD, "**")):
        text = f"{mark}{text}{mark}" if span.style & style else text
    if span.url:
        text = f"[{text}]({re.sub(r'[\\()]', r'\\\g<0>', span.url)})"
    return span.text.replace(words, text, 1)


def _fence(code: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", code))])
