"""Polling, Socket Mode, recovery of missed webhooks, proxies and certificates."""

from functools import partial

import pytest
import sqlalchemy as sa
from network import Network

from turnpost import connections
from turnpost.core import Gateway
from turnpost.store import StoreError
from turnpost.testing import Answer, FakeGitHub, FakeTelegram
from turnpost.testing.slack import APP_TOKEN

LISTENING = {"telegram": {"webhook_secret": ""}, "slack": {"app_token": APP_TOKEN}}


async def push(fake, webhook):
    await fake.push(webhook) if fake.name == "slack" else fake.push(webhook)


async def test_an_approval_works_without_a_public_url(harness, chat_platform, ops, restarted):
    config = {chat_platform: LISTENING[chat_platform]}
    async with harness(ops, platform=chat_platform, config=config) as bot:
        fake = bot.platform
        bot.model.will_say(Answer(calls=[("restart", {"name": "db"})]))
        await push(fake, fake.message("restart it"))
        [post] = await fake.until(lambda: fake.posts)
        await push(fake, fake.press(post, post.buttons[0]))
        await fake.until(lambda: len(fake.posts) == 2)
        await fake.until(lambda: len(fake.acknowledged) == (2 if fake.name == "slack" else 1))
    assert restarted == ["db"]


async def test_what_is_polled_during_start_up_runs_once(harness, monkeypatch):
    """Another platform may take seconds to start, while this one already listens."""
    connect, fake = Gateway._connect, FakeTelegram()

    async def connect_slowly(gateway):
        await connect(gateway)
        await fake.until(lambda: not fake.updates)
        held.extend(await gateway.store.read(sa.text("SELECT holder FROM conversations")))

    held = []
    monkeypatch.setattr(Gateway, "_connect", connect_slowly)
    fake.push(fake.message("early"))
    async with harness(platform=fake, config={"telegram": LISTENING["telegram"]}) as bot:
        await bot.idle()
    assert held == [(None,)]
    assert [post.text for post in fake.posts] == ["You said: early"]


async def test_a_platform_that_is_down_at_start_up_is_tried_again(harness, eventually):
    fake = FakeGitHub()
    fake.failures["/user"] = 502
    async with harness(platform=fake) as bot:
        assert (await bot.request("/readyz")).status == 503
        assert await bot.deliver(webhook := fake.message("hello")) == 503
        fake.failures.clear()
        await eventually(lambda: bot.gateway.ready)
        assert await bot.reply_to(webhook)


async def test_a_second_gateway_on_one_file_leaves_the_webhook_to_the_first(harness):
    first = {"server": {"public_url": "https://first.example"}}
    async with harness(platform="telegram", config=first) as bot:
        bot.config = {"server": {"public_url": "https://second.example"}}
        with pytest.raises(StoreError, match="another turnpost is serving"):
            await bot.replica().__aenter__()
        assert bot.platform.webhook["url"] == "https://first.example/webhooks/telegram"
        assert await bot.ask("hello")


async def test_a_github_app_asks_for_what_it_missed(harness, monkeypatch, sql, eventually):
    monkeypatch.setattr(connections, "_PORT_OPENS_SECONDS", 0)
    fake = FakeGitHub()
    fake.settings = partial(fake.settings, app=True)
    async with harness(platform=fake) as bot:
        await eventually(lambda: sql("SELECT 1 FROM notes WHERE key = 'recovered github'"))
        await bot.stop()
        fake.github_app.delivered("arrived", 200)
        fake.github_app.delivered("missed", 0)
        await bot.start()
        assert await fake.until(lambda: fake.github_app.redelivered) == ["missed"]
        assert await bot.ask("hello")
        await bot.request("/api/send", {"to": fake.conversation(2), "prompt": "sum it up"})
        await bot.idle()
    assert fake.posts[-1].text.endswith("sum it up")


@pytest.mark.parametrize("no_proxy", ["", "localhost"])
async def test_every_client_honours_proxy_and_certificates(
    harness, platform, no_proxy, monkeypatch, tmp_path
):
    config = {platform: LISTENING.get(platform, {})}
    async with Network(monkeypatch, tmp_path) as network, harness(platform=platform) as bot:
        fake = bot.platform
        await bot.stop()
        # The fakes name themselves in what they send: sockets, files and further pages.
        fronts = [await network.front(server.url) for server in (fake, bot.model)]
        fake.url, bot.model.url = fronts
        network.trust()
        network.use_proxy(no_proxy)
        bot.config |= config
        await bot.start()
        if platform == "github":
            await bot.ask("from afar")
        else:
            await push(fake, fake.upload("a.txt", b"from afar", "text/plain"))
        [post] = await fake.until(lambda: fake.posts)
    assert "from afar" in post.text
    assert set(network.tunnels) == {url.removeprefix("https://") for url in fronts if not no_proxy}
