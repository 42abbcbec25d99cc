"""Checks the app's tokens, scopes and way of getting events, and changes nothing."""

from turnpost.adapters.slack.api import Api
from turnpost.adapters.slack.setup import APPS, SCOPES
from turnpost.contracts.adapter import Refused, Throttled
from turnpost.contracts.capabilities import Finding
from turnpost.http import NetworkError

_NETWORK_FIX = "check the network, slack.api_url and any proxy, then try again"


async def diagnose(api: Api, webhook_url: str) -> list[Finding]:
    return [*await _token(api), await _events(api, webhook_url)]


async def _token(api: Api) -> list[Finding]:
    try:
        bot, granted = await api.identify()
    except Refused as error:
        fix = f"set slack.token to the Bot User OAuth Token, under Install App at {APPS}"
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
