"""`export`, `erase` and `admins`, beside a running gateway."""

import asyncio
import re

from store.filling import ask_for_restart, ops_agent
from store.rummage import contents, holds

from turnpost.testing.model import Answer


def named(bot, name):
    return f"{bot.platform.name}:{bot.platform.person_id(name)}"


async def test_export_has_their_records_and_nobody_elses(harness, operator, database_url):
    async with harness(ops_agent()[0], config={"database_url": operator.use(database_url)}) as bot:
        room = bot.platform.conversation(shared=True)
        await bot.ask("ben's secret", room, sender="ben")
        bot.platform.faults.append("refuse")
        await bot.ask("ana's words", room)
        await ask_for_restart(bot, "billing", room)
        records = await operator.records("export", named(bot, "ana"))
    assert {each["type"] for each in records} == {"message", "part", "turn", "run", "call", "usage"}
    assert records[0]["message"]["text"] == "ana's words"
    assert "secret" not in str(records)


async def test_erase_takes_their_text_and_leaves_others_work(harness, operator, database_url):
    agent, restarted = ops_agent()
    async with harness(agent, config={"database_url": operator.use(database_url)}) as bot:
        chat, room = bot.platform.conversation, bot.platform.conversation(shared=True)
        await bot.ask("ben's words", room, sender="ben")
        await bot.ask("xyzzy history", room)
        await ask_for_restart(bot, "billing", room, sender="ben")
        bot.platform.faults.append("refuse")
        await bot.ask("xyzzy failed part", chat(2))
        await ask_for_restart(bot, "xyzzy argument", chat(3))
        bot.model.will_say(Answer("xyzzy answer", wait=(late := asyncio.Event())))
        await bot.send("xyzzy running turn", chat(4))
        await bot.model.until(lambda: "running turn" in bot.model.prompts[-1].last)
        await bot.send("xyzzy queued event", chat(4))
        bot.platform.retry_after = 600
        bot.platform.faults.append("throttle")
        await bot.send("xyzzy unsent part", chat(5))
        await bot.platform.until(lambda: not bot.platform.faults)

        assert "5 conversations" in await operator.run(
            "erase", named(bot, "ana"), "--yes", "--arguments"
        )
        late.set()
        await bot.idle()
        assert not holds(database_url, "xyzzy")
        calls = await operator.records("audit", "--json")
        assert [call["state"] for call in calls] == ["waiting", "cancelled"]
        assert "restart (erased)" in await operator.run("audit")

        asked = len(bot.model.prompts)
        await bot.ask("yes", room, sender="ben")
        assert restarted == ["billing"]
        await bot.ask("what was said?", room, sender="ben")
        for prompt in bot.model.prompts[asked:]:
            assert "ben's words" in prompt.text
            assert "xyzzy history" not in prompt.text
        assert (await bot.ask("hello again", chat(4))).endswith("hello again")
        assert len(bot.platform.posts_in(chat(4))) == 1


async def test_another_persons_running_turn_starts_again_without_it(harness, operator):
    async with harness() as bot:
        room = bot.platform.conversation(shared=True)
        await bot.ask("xyzzy", room)
        bot.model.will_say(Answer("Ana said xyzzy", wait=(late := asyncio.Event())), "Nothing.")
        await bot.send("what did Ana say?", room, sender="ben")
        await bot.model.until(lambda: len(bot.model.prompts) == 2)
        await operator.run("erase", named(bot, "ana"), "--yes")
        late.set()
        await bot.idle()
        assert [post.text for post in bot.platform.posts[1:]] == ["Nothing."]
        assert "xyzzy" not in bot.model.prompts[-1].text
        assert not holds(operator.url, "xyzzy")


async def test_erase_asks_first_and_says_what_stays(harness, operator):
    async with harness(ops_agent()[0]) as bot:
        await ask_for_restart(bot, "billing")
        ana = named(bot, "ana")
    before = contents(operator.url)
    for typed in ("n\n", "\n", ""):
        assert (await operator.attempt("erase", ana, typed=typed)).exit_code == 1
    assert "No text of slack:nobody" in await operator.run("erase", "slack:nobody")
    assert contents(operator.url) == before

    report = await operator.run("erase", ana, typed="y\n")
    assert "arguments of 1 tool call of theirs" in report
    assert not holds(operator.url, "restart billing")
    assert '{"name": "billing"}' in await operator.run("audit")


async def test_a_paired_admin_is_listed_and_removed(harness, operator, database_url):
    config = {"database_url": operator.use(database_url), "telegram": {"allow": []}}
    async with harness(platform="telegram", config=config) as bot:
        async with asyncio.timeout(30):
            while not (code := re.search(r"minutes: (\S+)", " ".join(bot.announced))):  # noqa: ASYNC110
                await asyncio.sleep(0.005)
        assert "now an admin" in await bot.ask(code[1])
        ana = named(bot, "ana")
        [admin] = await operator.records("admins", "--json")
        assert admin["person"] == ana
        assert (await operator.run("admins")).endswith(f"{ana}  {admin['name']}\n")

        await operator.run("erase", ana, "--yes")
        assert await operator.records("admins", "--json") == [admin | {"name": ""}]
        await operator.run("admins", "--remove", ana)
        assert "not paired" in await operator.refusal("admins", "--remove", ana)
        await bot.gateway.store.write(bot.gateway.access.refresh)
        assert await bot.ask("still there?") == ""


async def test_a_reply_belongs_to_who_asked_and_not_to_who_approved(harness, operator):
    async with harness(ops_agent()[0]) as bot:
        bot.config["slack"] = {"admins": [bot.platform.person_id("ben")]}
        await bot.crash()
        room = bot.platform.conversation(shared=True)
        await ask_for_restart(bot, "billing", room)
        bot.model.will_say("xyzzy is done")
        assert "xyzzy" in await bot.ask("yes", room, sender="ben")
        assert "xyzzy" in await operator.run("export", named(bot, "ana"))
        assert "xyzzy" not in await operator.run("export", named(bot, "ben"))


async def test_a_post_read_from_a_thread_belongs_to_who_spoke_before_it(harness, operator):
    async with harness() as bot:
        room = bot.platform.conversation(shared=True)
        bot.platform.message("a question", room, mention=False)
        await bot.request("/api/send", {"to": room, "text": "xyzzy answer"})
        await bot.idle()
        await bot.ask("what now?", room, sender="ben")
        assert "xyzzy" in await operator.run("export", named(bot, "ana"))
