"""What each of Slack's errors means for the caller."""

from collections.abc import Mapping
from typing import Any

from turnpost.contracts.adapter import Refused, Throttled
from turnpost.http import Unanswered, Unreachable, seconds_to_wait
from turnpost.logs import Explained

_UNSTATED_PAUSE = 30
_HAD_NO_EFFECT = ("service_unavailable", "request_timeout", "team_added_to_org")
_MAY_HAVE_WORKED = ("internal_error", "fatal_error")

_BAD_TOKEN = "copy it again from the app's settings at https://api.slack.com/apps"
_INVITE = "check the channel's id, and add the bot to it with /invite"
_FIXES = {
    "invalid_auth": f"the token is wrong; {_BAD_TOKEN}",
    "not_authed": f"the token is missing; {_BAD_TOKEN}",
    "token_revoked": "reinstall the app and use its new token",
    "account_inactive": "reinstall the app and use its new token",
    "token_expired": "use an app without token rotation",
    "not_allowed_token_type": "slack.token starts with xoxb-, and slack.app_token with xapp-",
    "channel_not_found": _INVITE,
    "not_in_channel": _INVITE,
    "is_archived": "the channel is archived",
    "messages_tab_disabled": "turn on the Messages tab under App Home in the app's settings",
}


class SlackRefused(Refused):
    def __init__(self, method: str, code: str, fix: str = "") -> None:
        super().__init__(f"Slack refused {method} with {code}" + (fix and f": {fix}"))
        self.code = code


def failure(
    method: str, status: int, headers: Mapping[str, str], body: Any, scope: str = ""
) -> Explained:
    """For any answer but `ok`. Most errors come with status 200."""
    details = body if isinstance(body, dict) else {}
    code = str(details.get("error", ""))[:80]
    if status == 429 or code in ("ratelimited", "rate_limited"):
        seconds = seconds_to_wait(headers.get("Retry-After"))
        return Throttled(_UNSTATED_PAUSE if seconds is None else seconds, scope)
    if code in _HAD_NO_EFFECT:
        return Unreachable(f"Slack answered {method} with {code}")
    if status >= 500 or code in _MAY_HAVE_WORKED or (not code and status in (200, 408)):
        return Unanswered(f"Slack answered {method} with {code or f'status {status}, no result'}")
    if not code:
        return SlackRefused(method, f"status {status}", "check slack.api_url and any proxy")
    if code == "missing_scope":
        needed = details.get("needed", "that it needs")
        return SlackRefused(method, code, f"add the scope {needed}, then reinstall the app")
    return SlackRefused(method, code, _FIXES.get(code, ""))
