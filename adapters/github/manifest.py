"""Creates a GitHub App in the person's browser, which brings a one-time code back to loopback."""

import asyncio
import hmac
import html
import json
import secrets
from urllib.parse import quote

from aiohttp import web
from msgspec import Struct

from turnpost.adapters.github.account import PERMISSIONS
from turnpost.adapters.github.events import NEW_TEXT
from turnpost.adapters.github.rest import Rest
from turnpost.adapters.github.settings import GitHubSettings
from turnpost.contracts.adapter import Refused
from turnpost.contracts.capabilities import Wizard
from turnpost.http import Http
from turnpost.messages import Json

_PATIENCE_MINUTES = 15
_FORM = """<!doctype html>
<html lang="en"><title>Create the GitHub App</title>
<form method="post" action="{action}">
<input type="hidden" name="manifest" value="{manifest}">
<button autofocus>Create the App on GitHub</button>
</form></html>"""


class NewApp(Struct):
    id: int
    slug: str
    html_url: str
    pem: str
    webhook_secret: str | None = None


async def create_app(wizard: Wizard, settings: GitHubSettings, http: Http) -> NewApp:
    question = "The organization that owns the repositories, or nothing if you do"
    owner = wizard.ask("organization", question, default="").strip()
    site = settings.web_url + (f"/organizations/{quote(owner, safe='')}" if owner else "")
    code = await _register(wizard, f"{site}/settings/apps/new", _manifest(wizard, settings))
    rest = Rest(settings.api_url, http)
    url = f"{rest.root}/app-manifests/{quote(code, safe='')}/conversions"
    return (await rest.request("POST", url, token="")).read(NewApp)


def _manifest(wizard: Wizard, settings: GitHubSettings) -> Json:
    # GitHub wants an address even for a webhook that is switched off.
    hook = wizard.webhook_url or "https://example.com/webhooks/github"
    return {
        "name": wizard.bot_name,
        "url": wizard.webhook_url.removesuffix("/webhooks/github") or settings.web_url,
        "hook_attributes": {"url": hook, "active": bool(wizard.webhook_url)},
        "public": False,
        "default_events": list(NEW_TEXT),
        "default_permissions": PERMISSIONS,
    }


async def _register(wizard: Wizard, page: str, manifest: Json) -> str:
    """Serve a form that posts the manifest to `page`, and wait for the code."""
    state, codes = secrets.token_hex(), asyncio.Queue[str]()

    async def serve(request: web.BaseRequest) -> web.Response:
        # Any site can send a browser here, with the code of an App of its own.
        given = request.query.get("state", "")
        if not (given.isascii() and hmac.compare_digest(given, state)):
            return web.Response(status=403, text="Use the link that `turnpost init` shows.")
        if code := request.query.get("code"):
            codes.put_nowait(code)
            return web.Response(text="The App is created. Go back to the terminal.")
        form = _FORM.format(
            action=html.escape(f"{page}?state={state}"),
            manifest=html.escape(json.dumps(manifest | {"redirect_url": here})),
        )
        return web.Response(text=form, content_type="text/html")

    runner = web.ServerRunner(web.Server(serve, access_log=None), shutdown_timeout=1)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        here = f"http://127.0.0.1:{runner.addresses[0][1]}/"
        wizard.say("Open this link in a browser on this machine, and confirm the App on GitHub.")
        wizard.open(f"{here}?state={state}")
        return await asyncio.wait_for(codes.get(), _PATIENCE_MINUTES * 60)
    except TimeoutError:
        raise Refused(f"no App was created within {_PATIENCE_MINUTES} minutes") from None
    finally:
        await runner.cleanup()
