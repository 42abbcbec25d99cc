"""The adapter itself: it holds the bot's identity, and hands each job to the module for it."""

import asyncio
import hmac
import secrets
import zlib
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, override

from turnpost.adapters.telegram import doctor, files, polling, posting, registration
from turnpost.adapters.telegram.keys import KEY_PATTERN, address_of, is_group, scope_of
from turnpost.adapters.telegram.parse import parse
from turnpost.adapters.telegram.payloads import User
from turnpost.adapters.telegram.preview import as_html
from turnpost.adapters.telegram.settings import TelegramSettings
from turnpost.contracts.adapter import Adapter, BadFormatting, Parsed, Part, Rate, Refused, Webhook
from turnpost.contracts.capabilities import Accept, Finding, Wizard
from turnpost.http import Http
from turnpost.messages import Attachment, ConversationKey, Event, Json, OutputFormat, PostId, Reply

if TYPE_CHECKING:
    from turnpost.adapters.telegram.api import Api

_OVERALL_RATE = Rate("telegram", 30, 1)


class Telegram(Adapter[TelegramSettings]):
    name = "telegram"
    settings_type = TelegramSettings
    output_format = OutputFormat.TELEGRAM
    content_type = posting.Content
    key_pattern = KEY_PATTERN
    key_form = "<chat id>[:<topic id>]"
    one_listener: ClassVar[bool] = True
    # A group takes 20 posts a minute, edits included.
    preview_seconds: ClassVar[float] = 3
    # Telegram clears the indicator within five seconds.
    typing_seconds: ClassVar[float] = 4

    _bot: User
    _commands: Collection[str]

    @cached_property
    def _api(self) -> Api:
        # The SDK is slow to import, and checking settings or rendering needs none of it.
        from turnpost.adapters.telegram.api import Api

        return Api(self.settings, self.http)

    @cached_property
    def _secret(self) -> str:
        return self.settings.webhook_secret.get_secret_value()

    async def start(self, webhook_url: str, commands: Mapping[str, str]) -> None:
        self._bot = await self._api.call("getMe", {}, User)
        self._commands = menu = {name.lstrip("/"): text for name, text in commands.items()}
        self.handle = self._bot.username
        if self.listening:
            await registration.check_no_webhook(self._api)
        elif webhook_url:
            await registration.set_webhook(self._api, webhook_url, self._secret)
        await registration.set_menu(self._api, menu)

    @override
    def verify(self, webhook: Webhook, now: float) -> bool:
        given = webhook.headers.get("X-Telegram-Bot-Api-Secret-Token", "")
        return bool(given) and given.isascii() and hmac.compare_digest(given, self._secret)

    @override
    def parse(self, webhook: Webhook) -> Parsed:
        return parse(webhook.body, self._bot, self._commands)

    @classmethod
    @override
    def render(cls, reply: Reply) -> list[Json]:
        return posting.contents_of(reply)

    @override
    async def send(self, part: Part) -> PostId:
        return await posting.send(self._api, part)

    @override
    def rates(self, conversation: ConversationKey) -> Sequence[Rate]:
        chat = address_of(conversation)["chat_id"]
        rates = (Rate(scope_of(chat), 1, 1), _OVERALL_RATE)
        return (*rates, Rate(f"{scope_of(chat)}/minute", 20, 60)) if is_group(chat) else rates

    @property
    def listening(self) -> bool:
        return not self._secret

    async def listen(self, accept: Accept) -> None:
        await polling.poll(self._api, lambda body: parse(body, self._bot, self._commands), accept)

    async def show_progress(self, event: Event) -> None:
        typing = address_of(event.conversation) | {"action": "typing"}
        while True:
            await self._api.call("sendChatAction", typing, bool)
            await asyncio.sleep(self.typing_seconds)

    async def preview(self, event: Event, part: Part) -> PostId | None:
        if event.private:
            # Telegram animates the changes between drafts of one id, which must not be zero.
            draft = {"draft_id": zlib.crc32(event.key.encode()) >> 1 or 1}
            address = address_of(part.conversation)
            await self._api.call("sendMessageDraft", part.content | address | draft, bool)
            return None
        try:
            return await self.send(part)
        except BadFormatting as refusal:
            raise Refused(str(refusal)) from None

    async def acknowledge(self, event: Event) -> None:
        press = {"callback_query_id": event.origin["press"]}
        await self._api.call("answerCallbackQuery", press, bool)

    async def download(self, attachment: Attachment, limit: int) -> bytes:
        return await files.download(self._api, attachment, limit)

    @classmethod
    def as_html(cls, content: Json) -> str:
        return as_html(content)

    async def diagnose(self, webhook_url: str) -> Sequence[Finding]:
        return await doctor.diagnose(self._api, self.settings, webhook_url)

    @classmethod
    async def set_up(cls, wizard: Wizard, http: Http) -> Json:
        if not wizard.given("token"):
            wizard.say(f"Send /newbot to @BotFather in Telegram, and call it {wizard.bot_name}.")
            wizard.open("https://t.me/BotFather")
        section = {"token": wizard.ask("token", "The token that @BotFather gave you").strip()}
        if not section["token"]:
            raise Refused("Telegram needs a token: @BotFather shows it under /mybots")
        if api_url := wizard.given("api_url"):
            section["api_url"] = api_url
        if secret := wizard.given("webhook_secret") or (wizard.webhook_url and secrets.token_hex()):
            section["webhook_secret"] = secret
        adapter = cls(TelegramSettings.model_validate(section), http)
        bot = await adapter._api.call("getMe", {}, User)
        wizard.say(f"The token works. Once turnpost runs, write to https://t.me/{bot.username}")
        if not bot.can_read_all_group_messages:
            wizard.say("For groups, first send /setprivacy to @BotFather and choose Disable.")
        return section
