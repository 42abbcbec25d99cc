"""From webhook to post."""

import asyncio
import json
import threading

from turnpost import Agent
from turnpost.adapters.slack.adapter import Slack
from turnpost.testing import Answer, FakeTelegram
from turnpost.testing.server import PATIENCE


async def test_history_reaches_the_model(harness, platform):
    async with harness(platform=platform) as bot:
        bot.model.will_say("Hello, Ana.", "You are Ana.")
        assert await bot.ask("I am Ana") == "Hello, Ana."
        await bot.crash()
        assert await bot.ask("who am I?") == "You are Ana."
    first, reply, second = bot.model.prompts[-1].messages
    assert (first.role, reply.role, second.role) == ("user", "assistant", "user")
    assert first.text.endswith("I am Ana")
    assert reply.text == "Hello, Ana."


async def test_queued_messages_fold_but_commands_and_other_senders_do_not(harness, database_url):
    async with harness(config={"database_url": database_url}) as bot:
        room, slow = bot.platform.conversation(shared=True), asyncio.Event()
        bot.model.will_say(Answer("first", wait=slow))
        await bot.send("one", room)
        await bot.model.until(lambda: bot.model.prompts)
        for text in ("two", "three", "/usage", "four"):
            await bot.send(text, room)
        await bot.send("five", room, sender="ben")

        await bot.send("elsewhere")
        await bot.platform.until(lambda: bot.platform.posts)
        assert not bot.platform.posts_in(room)
        slow.set()
        await bot.idle()
    assert [post.text.split()[-1] for post in bot.platform.posts_in(room)] == [
        *("first", "three", "UTC.", "four", "five")
    ]
    assert bot.model.prompts[2].last == "[ana]: two\n\nthree"


async def test_more_conversations_than_slots_are_all_answered(harness):
    async with harness(config={"limits": {"concurrent_turns": 2}}) as bot:
        chats = [bot.platform.conversation(number) for number in range(30)]
        await asyncio.gather(*(bot.send(chat, chat) for chat in chats))
        await bot.idle()
    assert {post.conversation: post.text for post in bot.platform.posts} == {
        chat: f"You said: {chat}" for chat in chats
    }


async def test_history_is_bounded_but_keeps_a_threads_opening(harness):
    async with harness(config={"bot": {"history_messages": 2}}) as bot:
        for text in ("one", "two", "three", "four"):
            await bot.ask(text, bot.platform.conversation(shared=True))
    seen = [said.text.split()[-1] for said in bot.model.prompts[-1].messages]
    assert seen == ["one", "three", "three", "four"]


async def test_an_album_is_one_turn(harness, monkeypatch):
    monkeypatch.setattr("turnpost.adapters.telegram.parse._SETTLE_SECONDS", 0.3)
    async with harness(platform="telegram") as bot:
        items = []
        for caption in ("which is better?", ""):
            upload = bot.platform.upload("a.png", b"\x89PNG\r\n\x1a\n", "image/png", caption)
            message = json.loads(upload.body)["message"] | {"media_group_id": "7"}
            items.append(bot.platform.update(message=message))
        await asyncio.gather(*map(bot.deliver, items))
        await bot.idle()
    [prompt] = bot.model.prompts
    assert len(prompt.messages[-1].files) == 2
    assert prompt.last.endswith("which is better?")


async def test_a_supergroup_keeps_the_history_and_the_place_on_the_list(harness, database_url):
    fake = FakeTelegram()
    old, new = fake.conversation(1, shared=True), fake.conversation(2, shared=True)
    config = {"database_url": database_url, "telegram": {"allow": [old.split(":")[1]]}}
    async with harness(platform=fake, config=config) as bot:
        await bot.ask("before", old)
        notice = fake.upgrade(old, new)
        await bot.reply_to(notice)
        assert await bot.ask("after", new)
        await bot.reply_to(notice)
        await bot.ask("later", new)
    asked = [said.text for said in bot.model.prompts[-1].messages if said.role == "user"]
    assert asked == ["[ana]: before", "[ana]: after", "[ana]: later"]


async def test_a_bare_mention_is_answered(harness, platform):
    async with harness(platform=platform) as bot:
        assert "You said" in await bot.ask("", bot.platform.conversation(shared=True))
    assert bot.model.prompts[0].last.endswith("[ana]: @turnpost")


async def test_agents_get_this_turns_format_and_credentials(harness, platform):
    class Probe(Agent):
        async def run(self, context):
            seen.append(context.platform_config)
            return f"The key is {context.platform_config.model_key}"

    seen = []
    async with harness(Probe(), platform=platform) as bot:
        assert bot.model.api_key not in await bot.ask("hello")
    assert seen[0].output_format == platform
    assert seen[0].platform_token == bot.platform.settings()["token"]


async def test_a_huge_reply_is_rendered_while_other_turns_go_on(harness, monkeypatch):
    other_answered, render = threading.Event(), Slack.render

    def slow_render(reply):
        assert len(reply.text) < 100_000 or other_answered.wait(PATIENCE)
        return render(reply)

    monkeypatch.setattr(Slack, "render", staticmethod(slow_render))
    async with harness() as bot:
        bot.model.will_say("word " * 20_000)
        await bot.send("at length")
        await bot.model.until(lambda: bot.model.prompts)
        await bot.send("briefly", bot.platform.conversation(2))
        await bot.platform.until(lambda: bot.platform.posts)
        other_answered.set()
        await bot.idle()
    assert sum(post.text.count("word") for post in bot.platform.posts) == 20_000
