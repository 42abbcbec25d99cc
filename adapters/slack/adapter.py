"""Joins the pieces into the adapter."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from msgspec.structs import replace

from turnpost.adapters.slack import doctor, files, posting, preview, render, setup
from turnpost.adapters.slack.api import Api
from turnpost.adapters.slack.buttons import with_buttons
from turnpost.adapters.slack.history import History
from turnpost.adapters.slack.keys import KEY_PATTERN, place_of
from turnpost.adapters.slack.parse import Parser
from turnpost.adapters.slack.people import People
from turnpost.adapters.slack.progress import AGENT_SCOPE, Progress
from turnpost.adapters.slack.settings import SlackSettings
from turnpost.adapters.slack.verify import verify
from turnpost.contracts.adapter import Adapter, Parsed, Part, Rate, Throttled, Webhook
from turnpost.contracts.capabilities import Accept, Finding, Wizard
from turnpost.http import Http, Unreachable
from turnpost.logs import log
from turnpost.messages import (
    Attachment,
    ConversationKey,
    Event,
    Json,
    Message,
    OutputFormat,
    PostId,
    Reply,
)


class Slack(Adapter[SlackSettings]):
    name = "slack"
    settings_type = SlackSettings
    output_format = OutputFormat.SLACK
    content_type = posting.Content
    key_pattern = KEY_PATTERN
    key_form = "<team id>:<channel id>[:<thread ts>]"
    one_listener: ClassVar[bool] = False
    preview_seconds: ClassVar[float] = 60 / posting.PREVIEWS_PER_MINUTE

    # These depend on what `start` learns.
    _parser: Parser
    _history: History
    _progress: Progress

    def __init__(self, settings: SlackSettings, http: Http) -> None:
        super().__init__(settings, http)
        self._secret = settings.signing_secret.get_secret_value().encode()
        self._api = Api(settings, http)
        self._poster = posting.Poster(self._api)
        self._people = People(self._api)

    async def start(self, webhook_url: str, commands: Mapping[str, str]) -> None:
        try:
            bot, scopes = await setup.sign_in(self._api)
        except Throttled as pause:
            raise Unreachable(f"Slack is {pause}") from None
        self.handle = bot.user
        self._parser = Parser(bot, {name.removeprefix("/") for name in commands})
        self._history = History(self._api, self._people, bot)
        self._progress = Progress(self._api, is_agent=AGENT_SCOPE in (scopes or ()))
        if not (self.listening or self._secret):
            log.warning("slack hears nothing: set slack.app_token or slack.signing_secret")

    def verify(self, webhook: Webhook, now: float) -> bool:
        return verify(webhook, self._secret, now)

    def parse(self, webhook: Webhook) -> Parsed:
        return self._parser.webhook(webhook.body)

    @classmethod
    def render(cls, reply: Reply) -> list[Json]:
        parts = render.render(reply.text)
        return with_buttons(parts, reply.buttons) if reply.buttons else parts

    async def send(self, part: Part) -> PostId:
        return await self._poster.send(part)

    def chat_of(self, conversation: ConversationKey) -> str:
        return place_of(conversation)[0]

    def rates(self, conversation: ConversationKey) -> Sequence[Rate]:
        return posting.rates(conversation)

    @property
    def listening(self) -> bool:
        return bool(self.settings.app_token)

    async def listen(self, accept: Accept) -> None:
        from turnpost.adapters.slack import socket_mode

        await socket_mode.listen(self._api, self._parser, accept)

    async def find(self, part: Part) -> PostId | None:
        return await self._history.find(part)

    async def read_thread(self, event: Event) -> Sequence[Message]:
        return await self._history.thread(event)

    async def name_people(self, event: Event) -> Event:
        sender = await self._people.named(event.sender)
        return replace(event, sender=sender, text=await self._people.with_names(event.text))

    async def show_progress(self, event: Event) -> None:
        await self._progress.show(event)

    async def preview(self, event: Event, part: Part) -> PostId | None:
        return await self._poster.preview(part)

    async def download(self, attachment: Attachment, limit: int) -> bytes:
        return await files.download(self._api, attachment, limit)

    @classmethod
    def as_html(cls, content: Json) -> str:
        return preview.as_html(content)

    async def diagnose(self, webhook_url: str) -> Sequence[Finding]:
        return await doctor.diagnose(self._api, webhook_url)

    @classmethod
    async def set_up(cls, wizard: Wizard, http: Http) -> Json:
        return await setup.guide(wizard, http)
