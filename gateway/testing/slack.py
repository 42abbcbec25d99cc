"""A stand-in for Slack: people write here, and its API takes the bot's answers."""

import hmac
import json
import time
from urllib.parse import parse_qsl, urlencode

from multidict import CIMultiDict

from turnpost.contracts.adapter import Webhook
from turnpost.messages import Button, ConversationKey, Json
from turnpost.testing.platform import Post
from turnpost.testing.slack_api import APP_TOKEN, TEAM, TOKEN, FakeSlackApi
from turnpost.testing.slack_rules import (
    as_button,
    button_elements,
    escape,
)

SIGNING_SECRET = "fake-signing-secret"

_FORM = "application/x-www-form-urlencoded"


class FakeSlack(FakeSlackApi):
    """The bot is `@turnbot`, with the id `UBOT`, in the team `T1`."""

    def settings(self, listening: bool = False) -> Json:
        way_in = {"app_token": APP_TOKEN} if listening else {"signing_secret": SIGNING_SECRET}
        return {"token": TOKEN, "api_url": f"{self.url}/api/", "allow": ["*"], **way_in}

    def conversation(self, number: int = 1, *, shared: bool = False) -> ConversationKey:
        """A direct message, or a thread in a channel."""
        place = f"C{number}:1700000000.{number:06d}" if shared else f"D{number}"
        return ConversationKey(f"slack:{TEAM}:{place}")

    def message(
        self,
        text: str,
        conversation: ConversationKey | None = None,
        *,
        sender: str = "ana",
        mention: bool = True,
    ) -> Webhook:
        return self._write(text, conversation, sender, mention, {})

    def upload(
        self,
        name: str,
        content: bytes,
        media_type: str,
        text: str = "",
        conversation: ConversationKey | None = None,
        *,
        sender: str = "ana",
    ) -> Webhook:
        url = f"{self.url}/files/{len(self._files)}"
        self._files.append((content, media_type))
        file = {"name": name, "mimetype": media_type, "size": len(content)}
        share = {"subtype": "file_share", "files": [file | {"url_private_download": url}]}
        return self._write(text, conversation, sender, True, share)

    def press(self, post: Post, button: Button, *, sender: str = "ana") -> Webhook:
        """The post need not show the button any more, as when a screen is out of date."""
        channel, _ = _place(post.conversation)
        offered = {as_button(each): each["action_id"] for each in button_elements(post.payload)}
        action = {"type": "button", "action_id": offered.get(button, "turnpost_0")}
        payload = {
            "type": "block_actions",
            "team": {"id": TEAM},
            "user": {"id": self.person_id(sender), "username": sender},
            "channel": {"id": channel},
            "message": self._channels[channel][post.id],
            "actions": [action | {"value": button.value, "action_ts": self._tick()}],
        }
        return self.sign(urlencode({"payload": json.dumps(payload)}).encode(), _FORM)

    def command(
        self, line: str, conversation: ConversationKey | None = None, *, sender: str = "ana"
    ) -> Webhook:
        """A slash command, such as `/turnbot help`. It names a channel, never a thread."""
        command, _, text = line.partition(" ")
        form = {
            "command": command,
            "text": escape(text),
            "team_id": TEAM,
            "channel_id": _place(conversation or self.conversation())[0],
            "user_id": self.person_id(sender),
            "trigger_id": self._tick(),
        }
        return self.sign(urlencode(form).encode(), _FORM)

    def event(self, event: Json) -> Webhook:
        """Any event of the Events API. A message gets a `ts`, and joins its channel's history."""
        if "text" in event:
            event = {"ts": self._tick()} | event
            self._channels[event["channel"]][event["ts"]] = event | {"type": "message"}
        callback = {"type": "event_callback", "team_id": TEAM, "event_id": f"Ev{self._tick()}"}
        return self.sign(json.dumps(callback | {"event": event}).encode())

    def sign(self, body: bytes, content_type: str = "application/json") -> Webhook:
        sent = str(int(time.time()))
        digest = hmac.digest(SIGNING_SECRET.encode(), f"v0:{sent}:".encode() + body, "sha256")
        headers = {
            "Content-Type": content_type,
            "X-Slack-Request-Timestamp": sent,
            "X-Slack-Signature": f"v0={digest.hex()}",
        }
        return Webhook(CIMultiDict(headers), body)

    async def push(self, webhook: Webhook) -> str:
        """Deliver it over Socket Mode, once the gateway is connected. Returns the envelope's id."""
        if webhook.headers["Content-Type"] != _FORM:
            kind, payload = "events_api", json.loads(webhook.body)
        elif "payload" in (form := dict(parse_qsl(webhook.body.decode()))):
            kind, payload = "interactive", json.loads(form["payload"])
        else:
            kind, payload = "slash_commands", form
        envelope = self._tick()
        socket = (await self.until(lambda: self.sockets))[-1]
        await socket.send_json({"type": kind, "envelope_id": envelope, "payload": payload})
        return envelope

    def _write(
        self,
        text: str,
        conversation: ConversationKey | None,
        sender: str,
        mention: bool,
        more: Json,
    ) -> Webhook:
        channel, thread = _place(conversation or self.conversation())
        mention = mention and not channel.startswith("D")
        event = {
            "type": "app_mention" if mention else "message",
            "channel": channel,
            "user": self.person_id(sender),
            "text": f"<@UBOT> {escape(text)}".rstrip() if mention else escape(text),
        }
        return self.event(event | ({"thread_ts": thread} if thread else {}) | more)


def _place(conversation: ConversationKey) -> tuple[str, str]:
    _, _, channel, *thread = conversation.split(":")
    return channel, "".join(thread)
