"""Checks the bot's credentials, access and webhooks, and changes nothing."""

from collections.abc import AsyncIterator, Collection, Iterator

from msgspec import Struct

from turnpost.adapters.github.account import PERMISSIONS, App
from turnpost.adapters.github.api import Api
from turnpost.adapters.github.events import NEW_TEXT
from turnpost.adapters.github.payloads import User
from turnpost.adapters.github.recovery import DELIVERIES, Delivery
from turnpost.adapters.github.rest import Rejected
from turnpost.adapters.github.settings import GitHubSettings
from turnpost.contracts.adapter import Refused
from turnpost.contracts.capabilities import Finding
from turnpost.logs import Explained


class _HookConfig(Struct):
    url: str = ""


class _LastResponse(Struct):
    code: int | None = None
    status: str | None = None
    message: str | None = None


class _Hook(Struct):
    config: _HookConfig
    last_response: _LastResponse
    events: list[str] = []
    active: bool = True


async def diagnose(settings: GitHubSettings, api: Api, webhook_url: str) -> list[Finding]:
    findings = _check_settings(settings, webhook_url)
    try:
        if settings.app_id:
            login = ""
            async for finding in _check_app(api, webhook_url):
                findings.append(finding)
        else:
            answer = await api.call("GET", "user")
            login = answer.read(User).login
            findings += _check_token(login, answer.headers.get("X-OAuth-Scopes"))
        for repository in settings.allow:
            if "*" not in repository:
                findings += await _check_repository(api, repository.lower(), login, webhook_url)
    except Refused as error:
        fix = "make a new token or private key on GitHub, and put it in .env"
        findings.append(Finding("credentials", str(error), fix))
    except Explained as error:
        fix = "check github.api_url and HTTPS_PROXY, then try again"
        findings.append(Finding("connection", str(error), fix))
    return findings


def _check_settings(settings: GitHubSettings, webhook_url: str) -> list[Finding]:
    findings = []
    if not settings.webhook_secret:
        fix = "set github.webhook_secret, and give GitHub's webhook the same secret"
        findings.append(Finding("webhook secret", "not set, so every webhook is refused", fix))
    if not settings.allow:
        fix = 'set github.allow, as in ["owner/repo"]'
        findings.append(Finding("repositories", "none is allowed", fix))
    if not webhook_url:
        fix = "set server.public_url; while developing, `gh webhook forward` can stand in"
        findings.append(Finding("webhook address", "there is no public URL", fix))
    return findings


def _check_token(login: str, scopes: str | None) -> Iterator[Finding]:
    yield Finding("token", f"signed in as @{login}")
    # A fine-grained token does not tell what it may do.
    if scopes is not None:
        may_post = {"repo", "public_repo"} & set(scopes.split(", "))
        yield Finding("scopes", scopes or "none", "" if may_post else "give the token `repo`")


async def _check_app(api: Api, webhook_url: str) -> AsyncIterator[Finding]:
    app = await api.get(App, "app")
    yield Finding("app", f"signed in as {app.slug}[bot], mentioned as @{app.slug}")
    needed = (name for name, level in PERMISSIONS.items() if level == "write")
    if lacking := [name for name in needed if app.permissions.get(name) != "write"]:
        fix = "grant write access in the App's settings, then accept it in each installation"
        yield Finding("permissions", f"cannot write to {', '.join(lacking)}", fix)
    if app.installations_count == 0:
        yield Finding("installation", "the App is installed nowhere", "install it from its page")
    yield _check_events("events", app.events)

    try:
        address = (await api.get(_HookConfig, "app/hook/config")).url
        latest = await api.get(list[Delivery], f"{DELIVERIES}?per_page=1")
    except Rejected as error:
        yield Finding("webhook", str(error), "make the webhook active in the App's settings")
        return
    if webhook_url and address != webhook_url:
        fix = f"set the webhook URL in the App's settings to {webhook_url}"
        yield Finding("webhook address", f"GitHub sends to {address or 'nowhere'}", fix)
    for delivery in latest[:1]:
        yield _check_delivery("last webhook", delivery.status_code or 0, delivery.status)


async def _check_repository(
    api: Api, repository: str, login: str, webhook_url: str
) -> list[Finding]:
    """`login` is that of the token's user, and empty for an App."""
    try:
        await api.call("GET", "", repository)
        if login:
            # Any token may read a public repository, but each mention needs this look-up.
            await api.call("GET", f"collaborators/{login}/permission", repository)
    except Refused as error:
        fix = "give the token write access to it" if login else "install the App there"
        return [Finding(repository, str(error), f"{fix}, or correct github.allow")]
    found = [Finding(repository, "the bot has access")]
    if not (login and webhook_url):
        return found

    subject = f"webhook of {repository}"
    try:
        hooks = (await api.first_page("hooks", repository)).read(list[_Hook])
    except Rejected:
        return [*found, Finding(subject, "not checked, since only an admin may see it")]
    hook = next((hook for hook in hooks if hook.active and hook.config.url == webhook_url), None)
    if hook is None:
        fix = "add one in the repository's settings, unless its organization has one"
        return [*found, Finding(subject, f"none sends to {webhook_url}", fix)]
    found.append(_check_events(subject, hook.events))
    if (last := hook.last_response).status != "unused":
        found.append(_check_delivery(subject, last.code or 0, last.message or ""))
    return found


def _check_events(subject: str, events: Collection[str]) -> Finding:
    if "*" not in events and (lacking := sorted(NEW_TEXT.keys() - events)):
        return Finding(subject, "some mentions never arrive", f"subscribe to {', '.join(lacking)}")
    return Finding(subject, "subscribed to all that can mention the bot")


def _check_delivery(subject: str, status: int, reason: str) -> Finding:
    if 200 <= status < 300:
        return Finding(subject, "the last delivery arrived")
    fix = (
        "give GitHub's webhook the secret in github.webhook_secret"
        if status == 401
        else "check that the gateway runs and can be reached at server.public_url"
    )
    return Finding(subject, f"the last delivery failed: {reason}", fix)
