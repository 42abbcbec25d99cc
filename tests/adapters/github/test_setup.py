import asyncio
import html
import json
import re

from yarl import URL

from turnpost.adapters.github import GitHub, GitHubSettings

HOOK = "https://bot.example/webhooks/github"


class Wizard:
    bot_name = 'the "best" <bot>'
    webhook_url = HOOK

    def __init__(self, **answers):
        self.answers, self.said, self.links = answers, [], asyncio.Queue()

    def say(self, text):
        self.said.append(text)

    def given(self, setting):
        return self.answers.get(setting, "")

    def ask(self, setting, question, *, default=None):
        return self.answers.get(setting, default)

    def open(self, url):
        self.links.put_nowait(url)


async def test_a_token_gets_a_new_secret_that_is_never_shown(fake, http):
    answers = {"token": fake.settings()["token"], "api_url": fake.url}
    wizard = Wizard(allow="acme/shop, other/*", **answers)
    section = await GitHub.set_up(wizard, http)
    secret = section.pop("webhook_secret")
    assert section == answers | {"allow": ["acme/shop", "other/*"]}
    assert len(secret) == 64
    assert HOOK in wizard.said[-1]
    assert secret not in "".join(wizard.said)


async def test_an_existing_app_is_taken_as_it_is(fake, http):
    answers = fake.settings(app=True)
    assert await GitHub.set_up(Wizard(**answers | {"allow": "*"}), http) == answers


async def test_the_manifest_flow_yields_a_working_app(fake, http):
    wizard = Wizard(allow="acme/*", organization="acme", api_url=fake.url)
    flow = asyncio.create_task(GitHub.set_up(wizard, http))
    page = (await http.request("GET", await wizard.links.get())).body.decode()
    action, manifest = map(html.unescape, re.findall(r'(?:action|value)="([^"]*)"', page))
    manifest = json.loads(manifest)
    assert action.startswith(f"{fake.url}/organizations/acme/settings/apps/new?state=")
    assert manifest["name"] == wizard.bot_name
    assert manifest["hook_attributes"] == {"url": HOOK, "active": True}

    back = URL(manifest["redirect_url"])
    forged = await http.request("GET", str(back.with_query(code="forged", state="guess")))
    assert forged.status == 403
    await http.request("GET", str(back.with_query(code="real", state=URL(action).query["state"])))
    github = GitHub(GitHubSettings(**await flow), http)
    assert fake.calls == ["POST /app-manifests/real/conversions"]
    assert (await wizard.links.get()).endswith("/apps/turnbot/installations/new")

    await github.start(HOOK, {})
    assert github.handle == "turnbot"
    assert github.verify(fake.message("hello"), 0)
