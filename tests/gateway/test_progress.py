"""What people see while a turn is under way."""

import asyncio

import pytest

from turnpost.orchestrator import progress
from turnpost.testing import Answer

WHOLE = "first half, second half"


@pytest.fixture(autouse=True)
def slow_at_once(quick, monkeypatch):
    monkeypatch.setattr(progress, "SLOW_SECONDS", 0)


async def begin_streaming(bot):
    bot.model.will_say(Answer(WHOLE, pause=(rest := asyncio.Event())))
    await bot.send("go on", bot.platform.conversation(shared=True))
    [draft] = await bot.platform.until(lambda: bot.platform.posts)
    assert draft.text == "first half,"
    return rest


async def test_only_slow_turns_show_progress(harness, platform, monkeypatch):
    async with harness(platform=platform) as bot:
        room = bot.platform.conversation(shared=True)
        with monkeypatch.context() as patch:
            patch.setattr(progress, "SLOW_SECONDS", 60)
            await bot.ask("fast", room)
        assert not bot.platform.progress
        assert bot.platform.tries == 1

        bot.model.will_say(Answer("done", wait=(slow := asyncio.Event())))
        await bot.send("slow", room)
        await bot.platform.until(lambda: bot.platform.progress)
        slow.set()
        await bot.idle()
    assert bot.platform.posts[-1].text == "done"


async def test_the_answer_takes_the_place_of_its_draft(harness, chat_platform):
    async with harness(platform=chat_platform) as bot:
        (await begin_streaming(bot)).set()
        await bot.idle()
        await bot.ask("/usage", bot.platform.conversation(shared=True))
    answer, _usage = bot.platform.posts
    assert answer.text == WHOLE


async def test_a_private_telegram_chat_gets_drafts_that_fade(harness):
    async with harness(platform="telegram") as bot:
        bot.model.will_say(Answer(WHOLE, pause=(rest := asyncio.Event())))
        await bot.send("go on")
        assert await bot.platform.until(lambda: bot.platform.previews) == ["first half,"]
        rest.set()
        await bot.idle()
    assert [post.text for post in bot.platform.posts] == [WHOLE]


@pytest.mark.parametrize(
    ("name", "fault"), [("telegram", None), ("slack", None), ("slack", "stall")]
)
async def test_one_whole_answer_stands_after_a_crash_in_mid_stream(
    harness, name, fault, sql, eventually
):
    async with harness(platform=name) as bot:
        bot.platform.faults.append(fault)
        await begin_streaming(bot)
        await eventually(lambda: fault or sql("SELECT draft_post FROM conversations")[0][0])
        bot.model.will_say("another answer")
        await bot.crash()
        await bot.idle()
    assert [post.text for post in bot.platform.posts] == ["another answer"]


@pytest.mark.parametrize("fault", ["error", "lost answer"])
async def test_a_last_edit_in_doubt_is_not_mistaken_for_the_draft(harness, fault):
    async with harness() as bot:
        rest = await begin_streaming(bot)
        bot.platform.faults.append(fault)
        rest.set()
        await bot.idle()
    assert [post.text for post in bot.platform.posts] == [WHOLE]


async def test_stop_leaves_no_half_answer(harness):
    async with harness() as bot:
        await begin_streaming(bot)
        await bot.ask("/stop", bot.platform.conversation(shared=True))
    assert [post.text for post in bot.platform.posts] == ["Stopped."]
