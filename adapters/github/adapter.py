"""The adapter, which hands each job to the module of that name."""

import asyncio
from collections.abc import Mapping, Sequence

from turnpost.adapters.github import (
    doctor,
    events,
    posts,
    preview,
    recovery,
    render,
    reviews,
    setup,
)
from turnpost.adapters.github.account import whoami
from turnpost.adapters.github.api import Api
from turnpost.adapters.github.brief import Brief
from turnpost.adapters.github.cache import Cache
from turnpost.adapters.github.mentions import Identity
from turnpost.adapters.github.payloads import Numbered
from turnpost.adapters.github.place import KEY_PATTERN, Place
from turnpost.adapters.github.roles import Roles
from turnpost.adapters.github.settings import GitHubSettings
from turnpost.contracts.adapter import Adapter, Part, Rate, Webhook
from turnpost.contracts.capabilities import Finding, Role, Wizard
from turnpost.http import Http
from turnpost.logs import Explained, log
from turnpost.messages import ConversationKey, Event, Json, OutputFormat, PostId, Quote, Reply


class GitHub(Adapter[GitHubSettings]):
    name = "github"
    settings_type = GitHubSettings
    output_format = OutputFormat.GITHUB
    needs_mention = may_be_public = True
    key_pattern = KEY_PATTERN
    key_form = "pr:<owner>/<repo>:<number>, or the same with issue, in lower case"

    _bot: Identity
    """Set by `start`."""

    def __init__(self, settings: GitHubSettings, http: Http) -> None:
        super().__init__(settings, http)
        self._secret = settings.webhook_secret.get_secret_value().encode()
        self._api = Api(settings, http)
        self._roles = Roles(settings, self._api)
        self._briefs = Cache[tuple[str, float, int | None], tuple[Quote, ...]](seconds=8)

    async def start(self, webhook_url: str, commands: Mapping[str, str]) -> None:
        self._bot = await whoami(self.settings, self._api)
        self.handle = self._bot.handle
        if not self._secret:
            log.warning("GitHub's webhooks are refused until github.webhook_secret is set")

    def verify(self, webhook: Webhook, now: float) -> bool:
        return events.is_signed(webhook, self._secret)

    def parse(self, webhook: Webhook) -> Event | None:
        return events.parse(webhook, self._bot)

    async def role_of(self, event: Event) -> Role:
        return await self._roles.of(event.sender.id, event.chat)

    async def brief(self, event: Event, since: float) -> Sequence[Quote]:
        thread = event.origin.get("thread")

        async def gather() -> tuple[Quote, ...]:
            place = Place.of(event.conversation)
            brief = Brief(self.settings, self._api, self._roles, self._bot, place)
            return await brief.gather(since, thread)

        return await self._briefs.get((event.conversation, since, thread), gather)

    async def token_for(self, event: Event) -> str:
        return await self._api.token(Place.of(event.conversation).repository)

    async def show_progress(self, event: Event) -> None:
        if "source" not in event.origin:
            return
        reactions = f"{event.origin['source']}/reactions"
        # A task of its own, so that a reaction still on its way at the end is taken down too.
        adding = asyncio.create_task(
            self._api.call("POST", reactions, event.chat, {"content": "eyes"})
        )
        try:
            await asyncio.Future()
        finally:
            try:
                eyes = (await adding).read(Numbered)
                await self._api.call("DELETE", f"{reactions}/{eyes.id}", event.chat)
            except Explained as error:
                log.warning("cannot show progress", conversation=event.conversation, error=error)

    @classmethod
    def render(cls, reply: Reply) -> list[Json]:
        return render.render(reply.text)

    def render_review(self, reply: Reply, event: Event) -> list[Json] | None:
        if reply.remarks and Place.of(event.conversation).is_pull:
            return reviews.render_review(reply)
        return None

    @classmethod
    def as_html(cls, content: Json) -> str:
        return preview.as_html(content)

    async def send(self, part: Part) -> PostId:
        return await posts.send(self._api, part)

    async def find(self, part: Part) -> PostId | None:
        return await posts.find(self._api, part, self._bot.login)

    def chat_of(self, conversation: ConversationKey) -> str:
        return Place.of(conversation).repository

    def rates(self, conversation: ConversationKey) -> Sequence[Rate]:
        scope = self._api.scope(Place.of(conversation).repository)
        return Rate(scope, 80, 60), Rate(f"{scope}:hourly", 500, 3600)

    async def recover(self, since: float) -> int:
        return await recovery.redeliver(self._api, since) if self.settings.app_id else 0

    async def diagnose(self, webhook_url: str) -> Sequence[Finding]:
        return await doctor.diagnose(self.settings, self._api, webhook_url)

    @classmethod
    async def set_up(cls, wizard: Wizard, http: Http) -> Json:
        return await setup.set_up(wizard, http)
