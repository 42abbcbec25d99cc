import asyncio
import time

import pytest

from turnpost.contracts.adapter import Refused
from turnpost.secrets import redact


@pytest.fixture
async def app(start):
    return await start(app=True)


async def test_a_turn_gets_a_secret_token_for_its_repository_alone(app, fake, event):
    tokens = await asyncio.gather(*(app.token_for(event) for _ in range(3)))
    assert fake.github_app.tokens == {token: {"repositories": ["shop"]} for token in tokens}
    assert redact(tokens[0]) == "[redacted]"
    elsewhere = app.parse(fake.message("hello", "github:pr:acme/site:1"))
    assert fake.github_app.tokens[await app.token_for(elsewhere)] == {"repositories": ["site"]}


async def test_a_token_is_renewed_before_it_expires(app, fake, event):
    fake.github_app.token_seconds = 300
    old = await app.token_for(event)
    fake.github_app.token_seconds = 3600
    assert old != await app.token_for(event) == await app.token_for(event)


async def test_a_revoked_token_is_renewed_once_for_all(app, fake, event, part):
    await app.token_for(event)
    fake.github_app.tokens.clear()
    await asyncio.gather(*(app.send(part("Hello")) for _ in range(3)))
    assert (len(fake.posts), len(fake.github_app.tokens)) == (3, 1)


async def test_a_second_401_is_final(app, fake, part):
    fake.failures["/comments"] = 401
    with pytest.raises(Refused, match="401"):
        await app.send(part("Hello"))
    assert sum(call.endswith("/comments") for call in fake.calls) == 2


async def test_a_missing_installation_is_named(app, fake, part):
    fake.github_app.installed = False
    with pytest.raises(Refused, match="not installed on acme/shop"):
        await app.send(part("Hello"))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"token": "wrong"}, "check github.token"),
        ({"app": True, "app_id": "1"}, "github.app_id"),
        ({"app": True, "private_key": "-----BEGIN PRIVATE KEY-----\nAA"}, "not an RSA key"),
    ],
)
async def test_wrong_credentials_stop_start_up(start, settings, message):
    with pytest.raises(Refused, match=message):
        await start(**settings)


def test_each_installation_has_its_own_rates(app, github):
    keys = ["github:pr:acme/shop:1", "github:issue:acme/site:2", "github:pr:other/shop:1"]
    assert [len({adapter.rates(key) for key in keys}) for adapter in (app, github)] == [2, 1]


async def test_missed_webhooks_are_resent_in_order(app, fake):
    log, now = fake.github_app, time.time()
    log.delivered("too old", 502, now - 500)
    log.delivered("first", 0, now - 90)
    log.delivered("made good", 503, now - 80)
    log.delivered("second", 502, now - 70)
    log.delivered("no mention possible", 502, now - 60, "pull_request", "synchronize")
    for number in range(150):
        log.delivered(f"fine {number}", 200, now - 50)
    log.delivered("made good", 200, now - 40)
    log.delivered("first", 502, now - 30)
    assert await app.recover(now - 100) == 2
    assert log.redelivered == ["first", "second"]


@pytest.mark.parametrize(
    ("own", "others", "resent"), [(403, 200, []), (502, 502, ["blocked"]), (503, 200, ["blocked"])]
)
async def test_a_webhook_is_given_up_only_if_others_arrive(app, fake, own, others, resent):
    log = fake.github_app
    for number in range(10):
        log.delivered("blocked", own)
        log.delivered(f"push {number}", others, kind="push")
    await app.recover(0)
    assert log.redelivered == resent


async def test_one_refused_redelivery_does_not_stop_the_rest(app, fake):
    fake.github_app.delivered("refused", 502)
    fake.github_app.delivered("resent", 502)
    fake.failures["/1/attempts"] = 422
    assert await app.recover(0) == 1


async def test_a_token_recovers_nothing(github, fake):
    fake.github_app.delivered("missed", 502)
    assert await github.recover(0) == 0
