"""What start-up tells Telegram: where updates go, and the command menu."""

import asyncio
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING

from yarl import URL

from turnpost.adapters.telegram.errors import Rejected
from turnpost.adapters.telegram.payloads import UPDATE_KINDS, WebhookInfo
from turnpost.contracts.adapter import Refused, Throttled
from turnpost.logs import Explained, log

if TYPE_CHECKING:
    from turnpost.adapters.telegram.api import Api

HOW_TO_REMOVE_WEBHOOK = (
    "if nothing uses that webhook any more, remove it with "
    "`curl https://api.telegram.org/bot<token>/deleteWebhook`; to take updates by webhook here, "
    "set telegram.webhook_secret and server.public_url"
)
_MENU_TIMEOUT = 5


def live_webhook(info: WebhookInfo) -> str:
    # The host alone, since other bots keep a secret in the path.
    return f"Telegram sends this bot's updates to a webhook at {URL(info.url).host}"


async def check_no_webhook(api: Api) -> None:
    info = await api.call("getWebhookInfo", {}, WebhookInfo)
    if info.url:
        raise Refused(f"{live_webhook(info)}, so polling cannot start: {HOW_TO_REMOVE_WEBHOOK}")


async def set_webhook(api: Api, url: str, secret: str) -> None:
    parameters = {"url": url, "secret_token": secret, "allowed_updates": UPDATE_KINDS}
    while True:
        try:
            await api.call("setWebhook", parameters, bool)
            return
        except Throttled as throttled:
            # Replicas that start together run into the limit on this call.
            await asyncio.sleep(throttled.seconds)
        except Rejected as rejection:
            raise Refused(
                f"{rejection}; server.public_url must be a public https:// address on port "
                "443, 80, 88 or 8443"
            ) from None


async def set_menu(api: Api, commands: Mapping[str, str]) -> None:
    # One entry that Telegram does not take would cost the whole menu.
    menu = [
        {"command": name, "description": description[:256] or name}
        for name, description in commands.items()
        if re.fullmatch(r"[a-z0-9_]{1,32}", name)
    ]
    try:
        await api.call("setMyCommands", {"commands": menu[:100]}, bool, timeout=_MENU_TIMEOUT)
    except Explained as error:
        log.warning("cannot register Telegram's command menu", error=error)
