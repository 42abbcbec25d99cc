"""Creates the Slack app, and signs in to it."""

import json
import re
from urllib.parse import quote

from pydantic import ValidationError

from turnpost.adapters.slack.api import Api
from turnpost.adapters.slack.payloads import Identity
from turnpost.adapters.slack.settings import SlackSettings
from turnpost.contracts.adapter import Refused
from turnpost.contracts.capabilities import Wizard
from turnpost.http import Http
from turnpost.messages import Json

SCOPES = {
    "app_mentions:read": "hear mentions",
    "channels:history": "follow threads in public channels",
    "chat:write": "answer",
    "commands": "take slash commands",
    "files:read": "read attachments",
    "groups:history": "follow threads in private channels",
    "im:history": "hear direct messages",
    "mpim:history": "follow threads in group messages",
    "reactions:write": "show progress",
    "users:read": "call people by name",
}
_EVENTS = ["app_mention", "message.channels", "message.groups", "message.im", "message.mpim"]
APPS = "https://api.slack.com/apps"


def manifest(bot_name: str, webhook_url: str) -> Json:
    """For Socket Mode, unless there is a `webhook_url`."""
    handle = re.sub(r"[^a-z0-9_-]+", "-", bot_name.lower()).strip("-")[:31] or "turnpost"
    requests = {"request_url": webhook_url} if webhook_url else {}
    command = {
        "command": f"/{handle}",
        "description": "Ask a question, or run a command",
        "usage_hint": "help | clear | stop | your question",
        "should_escape": True,
    }
    return {
        "display_information": {"name": bot_name[:35]},
        "features": {
            "app_home": {"messages_tab_enabled": True, "messages_tab_read_only_enabled": False},
            "bot_user": {"display_name": handle, "always_online": True},
            "slash_commands": [command | ({"url": webhook_url} if webhook_url else {})],
        },
        "oauth_config": {"scopes": {"bot": list(SCOPES)}},
        "settings": {
            "event_subscriptions": {"bot_events": _EVENTS, **requests},
            "interactivity": {"is_enabled": True, **requests},
            "socket_mode_enabled": not webhook_url,
            "token_rotation_enabled": False,
        },
    }


async def sign_in(api: Api) -> tuple[Identity, set[str] | None]:
    """Tries each token, and returns the bot and its scopes. A refusal names the setting."""
    setting = "token"
    try:
        identified = await api.identify()
        if api.settings.app_token:
            setting = "app_token"
            await api.socket_url()
    except Refused as refusal:
        raise Refused(f"slack.{setting}: {refusal}") from None
    return identified


async def guide(wizard: Wizard, http: Http) -> Json:
    section = _interview(wizard)
    if empty := [name for name, value in section.items() if not value.strip()]:
        raise Refused(f"slack.{empty[0]}: missing; copy it from the app's settings at {APPS}")
    try:
        settings = SlackSettings.model_validate(section)
    except ValidationError as error:
        # The error's own words would show the secret.
        problem = error.errors()[0]
        reason = problem["msg"].removeprefix("Value error, ")
        raise Refused(f"slack.{problem['loc'][0]}: {reason}") from None
    bot, _ = await sign_in(Api(settings, http))
    wizard.say(f"The token works. Once turnpost runs, write to @{bot.user} in {bot.team}.")
    return section


def _interview(wizard: Wizard) -> Json:
    if not wizard.given("token"):
        app = manifest(wizard.bot_name, wizard.webhook_url)
        wizard.say(f"Create a Slack app from this manifest:\n{json.dumps(app, indent=2)}")
        wizard.open(f"{APPS}?new_app=1&manifest_json={quote(json.dumps(app), safe='')}")
        wizard.say("Then open Install App, and install it to your workspace.")
    settings = {"token": wizard.ask("token", "Bot User OAuth Token (xoxb-…, under Install App)")}
    if wizard.given("app_token") or not (wizard.webhook_url or wizard.given("signing_secret")):
        question = "App-level token with connections:write (xapp-…, under Basic Information)"
        settings["app_token"] = wizard.ask("app_token", question)
    else:
        question = "Signing Secret (under Basic Information)"
        settings["signing_secret"] = wizard.ask("signing_secret", question)
        wizard.say("Once turnpost is serving, verify the request URL under Event Subscriptions.")
    if api_url := wizard.given("api_url"):
        settings["api_url"] = api_url
    return settings
