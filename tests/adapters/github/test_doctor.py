import pytest

from turnpost.adapters.github import GitHub, GitHubSettings

URL = "https://bot.example/webhooks/github"


@pytest.fixture
def problems(fake, http):
    async def problems(app=False, url=URL, **changes):
        settings = GitHubSettings(**fake.settings(app=app) | {"allow": ["acme/shop"]} | changes)
        findings = await GitHub(settings, http).diagnose(url)
        return {finding.subject: finding.fix for finding in findings if finding.fix}

    return problems


@pytest.fixture
def hook(fake):
    last = {"code": None, "status": "unused", "message": None}
    fake.hooks.append({"config": {"url": URL}, "events": ["*"], "last_response": last})
    return fake.hooks[0]


@pytest.mark.parametrize("app", [False, True])
async def test_a_sound_set_up_has_no_problems(problems, fake, hook, app):
    fake.github_app.delivered("fine", 200)
    assert await problems(app) == {}


async def test_missing_settings_are_named(problems):
    found = await problems(url="", webhook_secret="", allow=[])
    assert [*found] == ["webhook secret", "repositories", "webhook address"]


async def test_a_token_and_its_webhook_are_checked(problems, fake, hook):
    fake.scopes = "gist, read:repo_hook"
    hook["last_response"] = {"code": 401, "status": "misconfigured", "message": "Invalid"}
    found = await problems()
    assert "`repo`" in found["scopes"]
    assert "webhook_secret" in found["webhook of acme/shop"]
    fake.hooks.clear()
    assert "add one" in (await problems())["webhook of acme/shop"]


async def test_a_token_that_cannot_look_up_permissions_is_a_problem(problems, fake, hook):
    fake.failures["/permission"] = 403
    assert "write access" in (await problems())["acme/shop"]


async def test_a_webhook_that_cannot_be_seen_is_no_problem(problems, fake):
    fake.failures["/hooks"] = 404
    assert await problems() == {}


async def test_an_app_is_checked(problems, fake):
    app = fake.github_app
    app.permissions["issues"], app.hook["url"], app.installed = "read", "https://old.example", False
    app.events.remove("issue_comment")
    app.delivered("missed", 0)
    found = await problems(app=True)
    assert found.pop("events") == "subscribe to issue_comment"
    assert [*found] == [
        "permissions",
        "installation",
        "webhook address",
        "last webhook",
        "acme/shop",
    ]


async def test_failures_become_findings(problems, fake):
    assert [*await problems(token="wrong")] == ["credentials"]
    fake.failures["/user"] = 502
    assert [*await problems()] == ["connection"]
