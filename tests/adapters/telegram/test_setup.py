import subprocess
import sys

import pytest
from aiohttp import web
from pydantic import ValidationError

from turnpost.adapters.telegram import Telegram, TelegramSettings
from turnpost.contracts import capabilities
from turnpost.contracts.adapter import Refused
from turnpost.http import NetworkError
from turnpost.testing.telegram import WEBHOOK_SECRET
from turnpost.testing.telegram_api import TOKEN, error

HOOK = "https://bot.example/webhooks/telegram"


@pytest.mark.parametrize(
    "capability",
    [
        capabilities.Starts,
        capabilities.Listens,
        capabilities.ShowsProgress,
        capabilities.Streams,
        capabilities.AcknowledgesPresses,
        capabilities.Downloads,
        capabilities.Previews,
        capabilities.Diagnoses,
        capabilities.GuidesSetup,
    ],
)
def test_capabilities(connect, capability):
    assert isinstance(connect(), capability)


def test_importing_the_adapter_does_not_import_the_sdk():
    script = "import sys, turnpost.adapters.telegram; sys.exit('telegram' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


@pytest.mark.parametrize(
    ("wrong", "words"), [({"webhook_secret": "a+b"}, "A-Z"), ({"deny": ["@eve"]}, "numeric ids")]
)
def test_settings_that_telegram_could_not_honour(wrong, words):
    with pytest.raises(ValidationError, match=words):
        TelegramSettings(**wrong)


async def test_start_registers_the_webhook_and_the_menu(connect, fake):
    fake.scripted["setWebhook"] = [error(429, "retry after 0", retry_after=0)]
    adapter = connect()
    await adapter.start(HOOK, {"help": "x" * 300, "Not-Valid": "y"})
    assert (adapter.handle, adapter.listening, fake.webhook["url"]) == ("turnbot", False, HOOK)
    assert dict(fake.calls)["setWebhook"] == {
        "url": HOOK,
        "secret_token": WEBHOOK_SECRET,
        "allowed_updates": ["message", "callback_query"],
    }
    assert fake.commands == [{"command": "help", "description": "x" * 256}]


@pytest.mark.parametrize(("listening", "url"), [(False, ""), (True, HOOK)])
async def test_a_webhook_takes_both_a_secret_and_an_address(connect, fake, listening, url):
    await connect(listening).start(url, {})
    assert "setWebhook" not in dict(fake.calls)


@pytest.mark.parametrize("status", [400, 429, 502])
async def test_a_refused_menu_does_not_stop_start_up(connect, fake, status):
    fake.scripted["setMyCommands"] = [error(status, "no")]
    await connect().start(HOOK, {"help": "What I can do"})
    assert (fake.webhook["url"], fake.commands) == (HOOK, [])


async def test_a_race_with_another_replica_is_worth_another_try(connect, fake):
    fake.scripted["setWebhook"] = [error(409, "terminated by other setWebhook")]
    with pytest.raises(NetworkError):
        await connect().start(HOOK, {})


async def test_start_names_the_setting_at_fault(connect):
    with pytest.raises(Refused, match=r"telegram\.token") as caught:
        await connect(token="1:not-the-token").start("", {})
    assert "not-the-token" not in str(caught.value)
    with pytest.raises(Refused, match=r"server\.public_url"):
        await connect().start("http://bot.example/webhooks/telegram", {})


async def test_polling_leaves_a_live_webhook_alone(connect, fake):
    fake.webhook["url"] = "https://old.example/their-secret"
    with pytest.raises(Refused, match=r"old\.example.*deleteWebhook") as caught:
        await connect(listening=True).start("", {"help": "What I can do"})
    assert "their-secret" not in str(caught.value)
    assert [*dict(fake.calls)] == ["getMe", "getWebhookInfo"]


async def problems(adapter):
    findings = await adapter.diagnose(HOOK)
    return {found.subject: f"{found.detail}: {found.fix}" for found in findings if found.fix}


@pytest.mark.parametrize(
    ("listening", "webhook"),
    [(True, {}), (False, {"url": HOOK}), (False, {"url": HOOK, "last_error_message": "Old"})],
)
async def test_doctor_passes_a_sound_bot_and_changes_nothing(connect, fake, listening, webhook):
    fake.webhook |= webhook
    assert await problems(connect(listening)) == {}
    assert [*dict(fake.calls)] == ["getMe", "getWebhookInfo"]


@pytest.mark.parametrize(
    ("listening", "webhook", "words"),
    [
        (True, {"url": HOOK}, "deleteWebhook"),
        (False, {}, "server.public_url"),
        (False, {"url": "https://old.example/"}, "old.example"),
        (False, {"url": HOOK, "allowed_updates": ["message"]}, "no callback_query"),
        (False, {"url": HOOK, "pending_update_count": 3, "last_error_message": "SSL"}, "SSL"),
        (False, {"url": HOOK, "pending_update_count": 3, "last_error_message": "401"}, "secret"),
    ],
)
async def test_doctor_finds_webhook_faults(connect, fake, listening, webhook, words):
    fake.webhook |= webhook
    assert words in (await problems(connect(listening)))["webhook"]


async def test_doctor_reports_failed_calls(connect, fake):
    assert "telegram.token" in (await problems(connect(token="1:wrong")))["token"]
    fake.scripted = {name: [web.Response(status=502)] for name in ("getMe", "getWebhookInfo")}
    assert "502" in (await problems(connect()))["token"]
    assert "502" in (await problems(connect()))["webhook"]


async def test_privacy_mode_is_a_fault_only_where_groups_are_allowed(connect, fake):
    fake.bot["can_read_all_group_messages"] = False
    assert await problems(connect(True, allow=[12])) == {}
    assert "/setprivacy" in (await problems(connect(True, allow=[-12])))["privacy mode"]


class Wizard:
    bot_name = "turnpost"

    def __init__(self, api_url, token, webhook_url=""):
        self.api_url, self.token, self.webhook_url, self.shown = api_url, token, webhook_url, []
        self.say = self.open = self.shown.append

    def given(self, setting):
        return self.api_url if setting == "api_url" else ""

    def ask(self, setting, question, *, default=None):
        return self.token


@pytest.mark.parametrize("webhook_url", ["", HOOK])
async def test_set_up_gives_working_settings(fake, http, webhook_url):
    wizard = Wizard(fake.url, f" {TOKEN}\n", webhook_url)
    adapter = Telegram(TelegramSettings(**await Telegram.set_up(wizard, http)), http)
    await adapter.start(webhook_url, {})
    assert (adapter.listening, fake.webhook["url"]) == (not webhook_url, webhook_url)
    assert any("https://t.me/turnbot" in line for line in wizard.shown)


@pytest.mark.parametrize("token", ["", "1:wrong"])
async def test_set_up_refuses_a_bad_token(fake, http, token):
    with pytest.raises(Refused, match="@BotFather"):
        await Telegram.set_up(Wizard(fake.url, token), http)
