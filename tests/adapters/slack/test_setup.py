import json
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from aiohttp import web
from yarl import URL

from turnpost.adapters.slack import Slack, SlackSettings
from turnpost.contracts.adapter import Refused
from turnpost.http import NetworkError
from turnpost.testing.server import FakeServer

MANUAL = (Path(__file__).parents[3] / "docs/slack.md").read_text(encoding="utf-8")
HOOK = "https://bot.example/webhooks/slack"


@dataclass
class Wizard:
    webhook_url: str = ""
    flags: dict = field(default_factory=dict)
    bot_name: str = "Ops Helper!"
    link: str = ""
    typed: dict = field(default_factory=dict)

    def say(self, text):
        pass

    def given(self, setting):
        return self.flags.get(setting, "")

    def ask(self, setting, question, *, default=None):
        return self.given(setting) or self.typed[setting]

    def open(self, url):
        self.link = url

    @property
    def manifest(self):
        return json.loads(URL(self.link).query["manifest_json"])


@pytest.fixture
def wizard(fake):
    typed = fake.settings() | fake.settings(listening=True)
    return Wizard(flags={"api_url": typed["api_url"]}, typed=typed)


@pytest.fixture
def problems(fake, http):
    async def diagnose(listening=False, **settings):
        slack = Slack(SlackSettings(**fake.settings(listening) | settings), http)
        return {found.subject: found.fix for found in await slack.diagnose(HOOK) if found.fix}

    return diagnose


async def test_without_a_public_url_the_app_uses_socket_mode(wizard, http):
    assert list(await Slack.set_up(wizard, http)) == ["token", "app_token", "api_url"]
    assert wizard.manifest["settings"]["socket_mode_enabled"] is True
    assert wizard.manifest["features"]["slash_commands"][0]["command"] == "/ops-helper"


async def test_the_manual_shows_the_same_manifest(wizard, http):
    wizard.bot_name = "turnpost"
    await Slack.set_up(wizard, http)
    assert json.dumps(wizard.manifest, indent=2) in MANUAL


async def test_with_a_public_url_everything_is_sent_there(wizard, http):
    wizard.webhook_url = HOOK
    assert list(await Slack.set_up(wizard, http)) == ["token", "signing_secret", "api_url"]
    assert wizard.manifest["settings"]["socket_mode_enabled"] is False
    assert json.dumps(wizard.manifest).count(HOOK) == 3


async def test_given_tokens_need_no_new_app(wizard, http):
    wizard.flags |= {"token": wizard.typed["token"], "signing_secret": "s"}
    assert (await Slack.set_up(wizard, http), wizard.link) == (wizard.flags, "")


@pytest.mark.parametrize("setting", ["token", "app_token"])
@pytest.mark.parametrize("typed", ["", "xapp-mistyped", "mistyped twice"])
async def test_a_wrong_answer_names_its_setting_and_is_not_shown(wizard, http, setting, typed):
    wizard.typed[setting] = typed
    with pytest.raises(Refused, match=f"^slack.{setting}: ") as refusal:
        await Slack.set_up(wizard, http)
    assert "mistyped" not in str(refusal.value)


@pytest.mark.parametrize("listening", [True, False])
async def test_a_sound_app_has_no_problems(problems, listening):
    assert await problems(listening) == {}


async def test_each_problem_has_its_fix(fake, problems):
    assert "Bot User OAuth Token" in (await problems(token="xoxb-wrong"))["token"]
    assert "connections:write" in (await problems(app_token="xapp-wrong"))["app token"]
    assert "slack.signing_secret" in (await problems(signing_secret=""))["events"]
    fake.scopes -= {"files:read", "users:read"}
    assert "add files:read, users:read" in (await problems())["scopes"]


async def test_start_learns_the_bots_name(slack):
    assert slack.handle == "turnbot"


@pytest.mark.parametrize("wrong", [{"token": "xoxb-wrong"}, {"app_token": "xapp-wrong"}])
async def test_a_wrong_token_stops_start_up_without_being_shown(started, wrong):
    with pytest.raises(Refused, match="invalid_auth") as refusal:
        await started(**wrong)
    assert "-wrong" not in str(refusal.value)


@pytest.mark.parametrize(
    ("status", "content_type", "body"),
    [
        (502, "text/plain", "Bad Gateway"),
        (200, "text/plain", "hello"),
        (200, "text/html", "<p>Log in to the network</p>"),
        (200, "application/json", "{"),
        (200, "application/json", "[1]"),
        (200, "application/json", ""),
        (200, "application/json", '{"ok": true, "bot_id": "B1"}'),
        (429, "text/html", "Slow down"),
    ],
)
async def test_an_answer_that_is_not_slacks_is_tried_again(started, status, content_type, body):
    async def answer(request):
        return web.Response(status=status, content_type=content_type, text=body)

    server = FakeServer()
    server.app.router.add_post("/auth.test", answer)
    async with server:
        with pytest.raises(NetworkError):
            await started(api_url=server.url)


async def test_the_sdk_honours_the_proxy_and_its_exceptions(fake, started, http, monkeypatch):
    async def refuse(request):
        return web.json_response({"ok": False, "error": "seen_by_proxy"})

    proxy = FakeServer()
    proxy.app.router.add_post("/api/auth.test", refuse)
    async with proxy:
        for name in ("http_proxy", "HTTPS_PROXY"):
            monkeypatch.setenv(name, proxy.url)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        await started()
        monkeypatch.setenv("no_proxy", "")
        with pytest.raises(Refused, match="seen_by_proxy"):
            await started()


@pytest.mark.parametrize(
    ("settings", "words"), [({"app_token": "xoxb-1"}, "xapp-"), ({"token": "xoxb-1\n2"}, "stray")]
)
def test_a_mistaken_token_is_named(settings, words):
    with pytest.raises(ValueError, match=words):
        SlackSettings(**settings)
