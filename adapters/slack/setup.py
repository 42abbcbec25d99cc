"""Creates the Slack app, and checks one that exists."""

import json
import re
from urllib.parse import quote

from pydantic import ValidationError

from turnpost.adapters.slack.api import Api
from turnpost.adapters.slack.payloads import Identity
from turnpost.adapters.slack.settings import SlackSettings
from turnpost.contracts.adapter import Refused, Throttled
from turnpost.contracts.capabilities import Finding, Wizard
from turnpost.http import Http, NetworkError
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
_APPS = "https://api.slack.com/apps"
_NETWORK_FIX = "check the network, slack.api_url and any proxy, then try again"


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
        raise Refused(f"slack.{empty[0]}: missing; copy it from the app's settings at {_APPS}")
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
        wizard.open(f"{_APPS}?new_app=1&manifest_json={quote(json.dumps(app), safe='')}")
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


async def diagnose(api: Api, webhook_url: str) -> list[Finding]:
    return [*await _token(api), await _events(api, webhook_url)]


async def _token(api: Api) -> list[Finding]:
    try:
        bot, granted = await api.identify()
    except Refused as error:
        fix = f"set slack.token to the Bot User OAuth Token, under Install App at {_APPS}"
        return [Finding("token", str(error), fix)]
    except (Throttled, NetworkError) as error:
        return [Finding("token", str(error), _NETWORK_FIX)]
    token = Finding("token", f"@{bot.user} in {bot.team} ({bot.team_id})")
    if granted is None:
        return [token]
    if not (missing := [scope for scope in SCOPES if scope not in granted]):
        return [token, Finding("scopes", "all granted")]
    detail = f"the bot cannot {', '.join(SCOPES[scope] for scope in missing)}"
    fix = f"add {', '.join(missing)} under OAuth & Permissions, then reinstall the app"
    return [token, Finding("scopes", detail, fix)]


async def _events(api: Api, webhook_url: str) -> Finding:
    if api.settings.app_token:
        try:
            await api.socket_url()
        except Refused as error:
            fix = "set slack.app_token to an app-level token with the scope connections:write"
            return Finding("app token", str(error), fix)
        except (Throttled, NetworkError) as error:
            return Finding("app token", str(error), _NETWORK_FIX)
        return Finding("app token", "events arrive by Socket Mode")
    if not api.settings.signing_secret:
        fix = "set slack.app_token for Socket Mode, or slack.signing_secret for webhooks"
        return Finding("events", "none can arrive", fix)
    # Slack shows a bot neither its request URL nor whether the signing secret is right.
    address = webhook_url or "this server's public address plus /webhooks/slack"
    return Finding("events", f"arrive by webhook, if the app's request URLs are {address}")
