"""What is taken in, and from whom."""

import asyncio
import re
from unittest.mock import AsyncMock

import pytest
from multidict import CIMultiDict

from turnpost import Agent, access
from turnpost.adapters.github.adapter import GitHub
from turnpost.contracts.adapter import Webhook
from turnpost.http import Unreachable
from turnpost.server.routes import LARGEST_BODY
from turnpost.testing import FakeGitHub, FakeSlack


def signed(fake, body):
    match fake.name:
        case "slack":
            return fake.sign(body)
        case "github":
            return fake.webhook("issue_comment", body)
    return Webhook(fake.update().headers, body)


def code_of(bot):
    return re.search(r"minutes: (\S+)", "\n".join(reversed(bot.announced)))[1]


async def test_a_wrong_signature_stores_nothing(harness, platform, on_disk):
    async with harness(platform=platform) as bot:
        webhook = bot.platform.message("forged words")
        [header] = [name for name in webhook.headers if re.search("Signature|Secret", name)]
        for value in ("", "0", webhook.headers[header] + "0"):
            headers = CIMultiDict({**webhook.headers, header: value})
            assert await bot.deliver(Webhook(headers, webhook.body)) == 401
        assert not on_disk("forged words")
        assert "forged words" in await bot.reply_to(webhook)


async def test_a_repeat_is_answered_once(harness, platform):
    async with harness(platform=platform) as bot:
        webhook = bot.platform.message("once")
        assert await asyncio.gather(*(bot.deliver(webhook) for _ in range(5))) == [200] * 5
        await bot.idle()
        await bot.ask("/clear")
        await bot.crash()
        assert await bot.reply_to(webhook) == ""
    assert len(bot.model.prompts) == 1


async def test_half_an_emoji_costs_no_message(harness, platform):
    async with harness(platform=platform) as bot:
        body = bot.platform.message("cut HALF here").body.replace(b"HALF", rb"\ud83d")
        assert "cut \ufffd here" in await bot.reply_to(signed(bot.platform, body))


async def test_odd_bodies_give_no_server_error(harness, platform):
    async with harness(platform=platform) as bot:
        for body in (b"", b"{", b"[]", b"null", b"\xff\xfe", b'{"message":1}', b'{"a":' * 99_999):
            assert await bot.deliver(signed(bot.platform, body)) == 200
        assert await bot.deliver(signed(bot.platform, b" " * (LARGEST_BODY + 1))) == 413
        assert "still here" in await bot.ask("still here")
    assert len(bot.platform.posts) == 1


async def test_text_that_a_database_cannot_hold_is_answered(harness, database_url):
    class Odd(Agent):
        async def run(self, context):
            return f"{context.event.text} \ud800 {len(context.history)}"

    async with harness(Odd(), config={"database_url": database_url}) as bot:
        assert await bot.ask("a\0b") == "ab ? 0"
        assert await bot.ask("c") == "c ? 2"


async def test_allow_and_deny(harness, chat_platform, on_disk):
    bot = harness(platform=chat_platform)
    fake = bot.platform
    room, elsewhere = fake.conversation(1, shared=True), fake.conversation(2, shared=True)
    chat = {"slack": "C1", "telegram": room.split(":")[1]}[chat_platform]
    lists = {"allow": [fake.person_id("ana"), chat], "deny": [fake.person_id("eve")]}
    bot.config[chat_platform] = lists
    async with bot:
        assert await bot.ask("listed person", elsewhere)
        assert await bot.ask("listed chat", room, sender="ben")
        assert not await bot.ask("stranger's words", elsewhere, sender="ben")
        assert not await bot.ask("denied words", room, sender="eve")
        assert on_disk("listed chat")
        assert not on_disk("stranger's words")
        assert not on_disk("denied words")


async def test_pairing_makes_one_admin(harness, platform, eventually):
    async with harness(platform=platform, config={platform: {"allow": []}}) as bot:
        await eventually(lambda: "minutes: " in "".join(bot.announced))
        code, room = code_of(bot), bot.platform.conversation(shared=True)
        assert not await bot.ask("hello")
        assert not await bot.ask("AAAA-BBBB-CCCC")
        assert "now an admin" in await bot.ask(f"here: {code.lower()}")
        assert not await bot.ask(code, sender="eve")
        await bot.crash()
        assert await bot.ask("/clear", room) == "Conversation history cleared."
        assert await bot.ask("hello")
        chat = bot.gateway.platforms[platform].adapter.chat_of(room)
        bot.config[platform]["deny"] = [chat]
        await bot.crash()
        assert not await bot.ask("hello", room)
    assert code.lower() not in bot.model.prompts[-1].text


async def test_a_pairing_code_expires(harness, monkeypatch, eventually):
    monkeypatch.setattr(access, "PAIRING_SECONDS", -1)
    async with harness(config={"slack": {"allow": []}}) as bot:
        await eventually(lambda: "minutes: " in "".join(bot.announced))
        assert not await bot.ask(code_of(bot))


async def test_a_mention_without_permission_is_erased(harness, on_disk, eventually):
    async with harness(platform="github", config={"github": {"allow": ["acme/*"]}}) as bot:
        bot.platform.permissions |= {"eve": "read", "ben": "none"}
        assert not await bot.ask("refused words", sender="eve")
        assert not await bot.ask("/clear", sender="ben")
        assert not await bot.ask("refused words", "github:pr:other/shop:1")
        assert not await bot.ask("refused words", sender="other[bot]")
        assert await bot.ask("hello")
        await eventually(lambda: not on_disk("refused words"))
    [prompt] = bot.model.prompts
    assert "refused words" not in prompt.text


async def test_a_mention_is_held_while_its_permission_is_unknown(harness):
    async with harness(platform="github") as bot:
        bot.platform.failures["/permission"] = 502
        await bot.send("patient")
        await bot.platform.until(lambda: bot.platform.calls[-1].endswith("/permission"))
        assert not bot.model.prompts
        bot.platform.failures.clear()
        await bot.idle()
    assert "patient" in bot.platform.posts[0].text


@pytest.mark.parametrize(
    ("allow", "offered"), [([], False), (["github:ana"], False), (["github:acme/shop"], True)]
)
async def test_tools_are_not_offered_in_public_unless_the_repository_is_named(
    harness, ops, allow, offered
):
    fake, ops.allow = FakeGitHub(), allow
    fake.public = True
    async with harness(ops, Agent(name="plain", priority=1), platform=fake) as bot:
        assert ("`ops`" in await bot.ask("/help")) == offered
        await bot.ask("ask ops to restart it")
    assert bool(bot.model.prompts[-1].tools) == offered


async def test_an_agents_allow_binds_its_name_help_and_delegation(harness):
    class Front(Agent):
        priority = 1

        async def run(self, context):
            return await context.delegate("payroll", "salaries")

    fake = FakeSlack()
    payroll = Agent(name="payroll", allow=[f"slack:{fake.person_id('ana')}"])
    async with harness(Front(), payroll, platform=fake) as bot:
        assert "payroll" not in await bot.ask("/help", sender="eve")
        assert "failed" in await bot.ask("payroll: salaries", sender="eve")
        assert not bot.model.prompts
        assert await bot.ask("front: go") == "You said: salaries"


async def test_a_strangers_flood_holds_nobody_up(harness):
    async with harness(platform="github", config={"limits": {"turns_per_minute": 2}}) as bot:
        bot.platform.permissions["eve"] = "none"
        for _ in range(5):
            await bot.send("/help", sender="eve")
        assert (await bot.ask("mine")).endswith("mine")


@pytest.mark.parametrize("error", [Unreachable("down"), KeyError("a fault in the adapter")])
async def test_a_permission_unknown_for_a_day_is_given_up_with_its_reason(
    harness, sql, monkeypatch, error
):
    monkeypatch.setattr(GitHub, "role_of", AsyncMock(side_effect=error))
    async with harness(platform="github") as bot:
        await bot.send("patient")
        await bot.stop()
        sql("UPDATE inbox SET at = 1")
        sql("UPDATE conversations SET not_before = 0, due_at = 1, holder = NULL")
        await bot.start()
        await bot.idle()
    assert sql("SELECT reason FROM ignored") == [("permission could not be checked",)]
