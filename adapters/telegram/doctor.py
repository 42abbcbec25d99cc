"""The checks of `turnpost doctor`."""

from typing import TYPE_CHECKING

from turnpost.adapters.telegram.keys import is_group
from turnpost.adapters.telegram.payloads import UPDATE_KINDS, User, WebhookInfo
from turnpost.adapters.telegram.registration import HOW_TO_REMOVE_WEBHOOK, live_webhook
from turnpost.adapters.telegram.settings import TelegramSettings
from turnpost.contracts.adapter import Refused
from turnpost.contracts.capabilities import Finding
from turnpost.logs import Explained

if TYPE_CHECKING:
    from turnpost.adapters.telegram.api import Api

_REGISTER = "set server.public_url and run `turnpost serve`, which registers the webhook"
_CHECK_NETWORK = "check the network, HTTPS_PROXY and telegram.api_url, then try again"


async def diagnose(api: Api, settings: TelegramSettings, webhook_url: str) -> list[Finding]:
    try:
        bot = await api.call("getMe", {}, User)
    except Refused as refusal:
        return [Finding("token", str(refusal), "check telegram.token and telegram.api_url")]
    except Explained as error:
        return [Finding("token", str(error), _CHECK_NETWORK)]
    try:
        info = await api.call("getWebhookInfo", {}, WebhookInfo)
        updates = _webhook(info, webhook_url) if settings.webhook_secret else _polling(info)
    except Explained as error:
        updates = Finding("webhook", str(error), _CHECK_NETWORK)
    return [Finding("token", f"belongs to @{bot.username}"), updates, _privacy(bot, settings)]


def _polling(info: WebhookInfo) -> Finding:
    if info.url:
        return Finding("webhook", f"{live_webhook(info)}, not to polling", HOW_TO_REMOVE_WEBHOOK)
    return Finding("webhook", "none is set, so updates come by long polling")


def _webhook(info: WebhookInfo, expected: str) -> Finding:
    if not info.url:
        fix = f"{_REGISTER}; or remove telegram.webhook_secret to use long polling"
        return Finding("webhook", "none is set, so no update arrives", fix)
    if expected and info.url != expected:
        return Finding("webhook", f"{live_webhook(info)}, not to {expected}", _REGISTER)
    if missing := [kind for kind in UPDATE_KINDS if kind not in info.allowed_updates]:
        return Finding("webhook", f"it gets no {' or '.join(missing)} updates", _REGISTER)
    detail, error = live_webhook(info), info.last_error_message
    if not error:
        return Finding("webhook", detail)
    # Telegram keeps the last error long after deliveries work again.
    if not info.pending_update_count:
        return Finding("webhook", f"{detail}; nothing waits, and the last error was: {error}")
    return Finding(
        "webhook",
        f"{detail}; {info.pending_update_count} wait, and the last error was: {error}",
        f"Telegram has another secret: {_REGISTER}"
        if "401" in error
        else "check that turnpost runs, and that the address reaches it with a valid certificate",
    )


def _privacy(bot: User, settings: TelegramSettings) -> Finding:
    if bot.can_read_all_group_messages:
        return Finding("privacy mode", "off, so the bot sees every message in its groups")
    detail = "on, so in groups where it is no admin the bot sees commands and replies, not mentions"
    chats = (*settings.allow, *settings.listen)
    if bot.can_join_groups and any(chat == "*" or is_group(int(chat)) for chat in chats):
        fix = (
            "send /setprivacy to @BotFather, choose Disable, and add the bot to each group again; "
            "or make it an admin there"
        )
        return Finding("privacy mode", detail, fix)
    return Finding("privacy mode", detail)
