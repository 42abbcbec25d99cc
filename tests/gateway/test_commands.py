"""The commands that people type in chat."""

import asyncio
import sqlite3
from contextlib import closing

from turnpost import Agent, tool
from turnpost.syntax import COMMANDS
from turnpost.testing import Answer, FakeSlack

CLEARED = "Conversation history cleared."


async def test_help_classify_and_why_need_no_model(harness, platform):
    agents = Agent(name="ops", patterns=["^restart"]), Agent(name="chat", description="Talks")
    async with harness(*agents, platform=platform) as bot:
        listing = await bot.ask("/HELP")
        assert all(word in listing for word in ("ops", "Talks", *COMMANDS))
        assert "Nothing has been routed" in await bot.ask("/why")
        assert "then the text" in await bot.ask("/classify")
        assert "ops" in await bot.ask("/classify restart the db")
        assert "no failed request" in await bot.ask("/retry")
        assert "nothing of yours" in await bot.ask("/stop")
        assert not bot.model.prompts
        await bot.ask("restart the db")
        assert "matches its pattern" in await bot.ask("/why")


async def test_clear_erases_the_bytes_and_nothing_comes_back(
    harness, platform, on_disk, eventually
):
    bot = harness(platform=platform)
    bot.config[platform] = {"admins": [bot.platform.person_id("ana")]}
    async with bot:
        room = bot.platform.conversation(shared=True)
        await bot.ask("kept words", bot.platform.conversation(2))
        await bot.ask("private words " * 900, room)
        bot.model.will_say(Answer(status=400))
        await bot.ask("private words that failed", room)
        bot.platform.faults.append("refuse")
        await bot.ask("private words never posted", room)
        assert on_disk("private words")

        assert await bot.ask("/clear", room) == CLEARED
        await eventually(lambda: not on_disk("private words"))
        assert on_disk("kept words")
        assert "no failed request" in await bot.ask("/retry", room)
        await bot.ask("what did I say?", room)
    assert "private words" not in bot.model.prompts[-1].text


async def test_start_up_finishes_an_erasure_that_was_cut_short(harness, tmp_path, on_disk):
    async with harness() as bot:
        await bot.ask("private words")
        with closing(sqlite3.connect(tmp_path / "turnpost.db", autocommit=False)) as reader:
            reader.execute("SELECT * FROM history").fetchall()
            assert await bot.ask("/clear") == CLEARED
            await bot.stop()
            reader.rollback()
            assert on_disk("private words")
            await bot.start()
            assert not on_disk("private words")


async def test_only_admins_clear_a_shared_conversation(harness, chat_platform):
    async with harness(platform=chat_platform) as bot:
        room = bot.platform.conversation(shared=True)
        await bot.ask("remember this", room)
        assert "Only an admin" in await bot.ask("/clear", room)
        await bot.ask("well?", room)
    assert "remember this" in bot.model.prompts[-1].text


async def test_stop_and_clear_cut_ahead_of_a_running_turn(harness, platform):
    async with harness(platform=platform) as bot:
        for command, reply in (("/stop", "Stopped."), ("/clear", CLEARED)):
            bot.model.prompts.clear()
            bot.model.will_say(Answer("too late", wait=asyncio.Event()))
            await bot.send("slow")
            await bot.model.until(lambda: bot.model.prompts)
            await bot.send("queued")
            assert await bot.ask(command) == reply
        assert (await bot.ask("next")).endswith("next")


async def test_stop_cancels_a_turn_that_was_stored_in_the_same_commit(harness):
    class Endless(Agent):
        async def run(self, context):
            running.append(self)
            try:
                await asyncio.Event().wait()
            finally:
                running.clear()

    running = []
    async with harness(Endless(), platform="telegram") as bot:
        adapter = bot.gateway.platforms["telegram"].adapter
        events = [adapter.parse(bot.platform.message(text)) for text in ("go", "/stop")]
        await asyncio.gather(*map(bot.gateway.intake.accept, events))
        await bot.idle()
        assert [post.text for post in bot.platform.posts] == ["Stopped."]
        assert not running


async def test_only_an_admin_stops_somebody_elses_turn(harness):
    fake = FakeSlack()
    async with harness(platform=fake, config={"slack": {"admins": [fake.person_id("ben")]}}) as bot:
        room = fake.conversation(shared=True)
        bot.model.will_say(Answer("finished", wait=(slow := asyncio.Event())))
        await bot.send("slow", room)
        await bot.send("/stop", room, sender="eve")
        slow.set()
        await bot.idle()
        assert fake.posts[0].text == "finished"
        bot.model.will_say(Answer("too late", wait=asyncio.Event()))
        await bot.send("slow", room)
        assert await bot.ask("/stop", room, sender="ben") == "Stopped."


async def test_stop_says_which_tool_had_started(harness):
    @tool
    async def deploy() -> str:
        started.set()
        return await asyncio.Event().wait()

    started = asyncio.Event()
    async with harness(Agent(tools=[deploy])) as bot:
        bot.model.will_say(Answer(calls=[("deploy", {})]))
        await bot.send("ship it")
        await started.wait()
        assert "deploy had already started" in await bot.ask("/stop")


async def test_clear_drops_parts_that_wait(harness):
    async with harness() as bot:
        bot.platform.retry_after = 3600
        bot.platform.faults.append("throttle")
        await bot.send("old")
        await bot.platform.until(lambda: bot.platform.tries)
        assert await bot.ask("/clear") == CLEARED


async def test_clear_followed_by_words_is_a_request_and_erases_nothing(harness):
    async with harness() as bot:
        await bot.ask("remember this")
        assert await bot.ask("/clear the cache") == "You said: /clear the cache"
        assert "You said" in await bot.ask("/clear @web-1")
        assert "remember this" in bot.model.prompts[-1].text
        assert await bot.ask("/clear \n") == CLEARED


async def test_the_mention_may_follow_a_command(harness):
    async with harness(platform="github") as bot:
        handle = bot.gateway.platforms["github"].adapter.handle
        assert await bot.ask(f"/clear @{handle}", mention=False) == CLEARED
