"""GitHub's part of `turnpost init`: take an account's token, or create an App."""

import secrets

from turnpost.adapters.github.account import whoami
from turnpost.adapters.github.api import Api
from turnpost.adapters.github.events import NEW_TEXT
from turnpost.adapters.github.manifest import create_app
from turnpost.adapters.github.settings import GitHubSettings
from turnpost.contracts.capabilities import Wizard
from turnpost.http import Http
from turnpost.messages import Json


async def set_up(wizard: Wizard, http: Http) -> Json:
    allow = wizard.ask("allow", "Repositories to answer in, as owner/repo or owner/*")
    section: Json = {"allow": allow}
    if api_url := wizard.given("api_url"):
        section["api_url"] = api_url
    # Checked now, before anything is created on GitHub.
    settings = GitHubSettings.model_validate(section)
    section["allow"] = list(settings.allow)

    secret = wizard.given("webhook_secret")
    if app_id := wizard.given("app_id"):
        key = wizard.ask("private_key", "The path of the App's private key")
        section |= {"app_id": app_id, "private_key": key}
        await _sign_in(wizard, section, http)
    elif token := wizard.ask(
        "token", "A token of the bot's account, or nothing to create an App", default=""
    ):
        section["token"] = token.strip()
        await _sign_in(wizard, section, http)
    else:
        app = await create_app(wizard, settings, http)
        section |= {"app_id": str(app.id), "private_key": app.pem}
        wizard.say(f"Install the App on your repositories, then mention it as @{app.slug}.")
        wizard.open(f"{app.html_url}/installations/new")
        secret = app.webhook_secret or secret
        if app.webhook_secret and wizard.webhook_url:
            return section | {"webhook_secret": secret}

    where = "the App's webhook" if "app_id" in section else "a webhook in each repository"
    wizard.say(
        f"On GitHub, set up {where}.\n"
        f"  URL: {wizard.webhook_url or 'a public address that leads to /webhooks/github'}\n"
        "  Secret: the value of TURNPOST_GITHUB__WEBHOOK_SECRET in .env\n"
        f"  Events: {', '.join(NEW_TEXT)}"
    )
    return section | {"webhook_secret": secret or secrets.token_hex()}


async def _sign_in(wizard: Wizard, section: Json, http: Http) -> None:
    settings = GitHubSettings.model_validate(section)
    bot = await whoami(settings, Api(settings, http))
    wizard.say(f"The credentials work. Once turnpost runs, mention @{bot.handle}.")
