"""Turns that fail, limits that refuse, and `/retry`."""

import asyncio
import re
import sys

import pytest

from turnpost import Agent, tool
from turnpost.testing import Answer, FakeModel

FAILED = re.compile(r"Sorry, that failed \(reference \w{12}\)\. Send /retry to try again\.")


@pytest.mark.parametrize("failure", [Answer("internal detail", status=400), Answer("")])
async def test_a_failed_turn_says_so_and_can_be_retried(harness, failure):
    async with harness() as bot:
        bot.model.script = lambda _: failure
        assert FAILED.fullmatch(await bot.ask("question"))
        assert FAILED.fullmatch(await bot.ask("/retry"))
        assert "no failed request" in await bot.ask("/retry", sender="ben")
        await bot.crash()
        bot.model.script = lambda seen: seen.last
        assert await bot.ask("/retry") == "question"
        assert "no failed request" in await bot.ask("/retry")
        await bot.ask("next")
    assert [said.role for said in bot.model.prompts[-1].messages] == ["user", "assistant", "user"]


async def test_a_passing_failure_is_retried_and_then_the_fallback_answers(harness):
    async with FakeModel() as spare:
        fallback = {key: spare.settings()[key] for key in ("name", "base_url", "api_key")}
        async with harness(config={"model": {"fallback": fallback}}) as bot:
            bot.model.will_say(Answer(status=503), "second try")
            assert await bot.ask("one") == "second try"
            bot.model.script = lambda _: Answer(status=503)
            spare.will_say("spare")
            assert await bot.ask("two") == "spare"


async def test_whatever_an_agent_does_the_conversation_goes_on(harness):
    class Wild(Agent):
        async def run(self, context):
            match context.event.text:
                case "cancel":
                    raise asyncio.CancelledError
                case "exit":
                    sys.exit(1)
                case "hang":
                    await asyncio.Event().wait()
                case "raise":
                    raise KeyError("detail")

    async with harness(Wild(), config={"limits": {"turn_seconds": 0.1}}) as bot:
        for text in ("cancel", "exit", "hang", "raise", "return nothing"):
            assert FAILED.fullmatch(await bot.ask(text))


async def test_a_failure_after_a_tool_names_it_and_retry_does_not_repeat_it(harness):
    @tool
    async def charge() -> str:
        charges.append(1)
        return "charged"

    charges = []
    async with harness(Agent(tools=[charge])) as bot:
        bot.model.will_say(Answer(calls=[("charge", {})]), Answer(status=400))
        assert (await bot.ask("pay")).endswith("already started: charge.")
        assert await bot.ask("/retry") == "You said: charged"
    assert charges == [1]


async def test_events_over_the_minutes_limit_wait_even_across_a_restart(harness, sql):
    async with harness(config={"limits": {"turns_per_minute": 2}}) as bot:
        await bot.ask("one")
        await bot.ask("two")
        await bot.crash()
        await bot.send("three")
        await bot.send("other", bot.platform.conversation(2), sender="ben")
        await bot.platform.until(lambda: len(bot.platform.posts) == 3)
        assert [prompt.last for prompt in bot.model.prompts] == ["one", "two", "other"]
        await bot.stop()
        sql("DELETE FROM meters")  # as if the minute had passed
        sql("UPDATE conversations SET due_at = 0")
        await bot.start()
        await bot.idle()
    assert bot.platform.posts[-1].text == "You said: three"


@pytest.mark.parametrize("limit", ["tokens_per_day", "total_tokens_per_day"])
async def test_a_daily_limit_is_told_once_and_outlives_a_restart(harness, limit, sql):
    async with harness(config={"limits": {limit: 10}}) as bot:
        await bot.ask("one")
        assert "lifts at 00:00 UTC" in await bot.ask("two")
        await bot.crash()
        assert not await bot.ask("three")
        [(spent,)] = sql("SELECT tokens FROM usage WHERE key LIKE '% *'")
        assert f"used {spent} of" in await bot.ask("/usage")
        other = await bot.ask("hello", bot.platform.conversation(2), sender="ben")
        assert ("used up" in other) == (limit == "total_tokens_per_day")
        sql("DELETE FROM usage")  # as on the next day
        assert await bot.ask("/retry") == "You said: three"


async def test_a_paste_too_long_for_the_model_fails_only_its_own_turn(harness):
    def small_model(seen):
        return Answer("maximum context length", status=400) if len(seen.text) > 9000 else seen.last

    async with harness() as bot:
        bot.model.script = small_model
        assert "more text than the model can read" in await bot.ask("log line\n" * 2000)
        reply = await bot.reply_to(
            bot.platform.upload("a.png", b"\x89PNG", "image/png", "what is TCP?")
        )
    assert bot.model.prompts[-1].messages[-1].files
    assert "read only parts" in reply
    assert "what is TCP?" in reply


async def test_a_daily_limit_midway_names_the_tools_that_ran(harness):
    @tool(description="Refund an order")
    async def refund() -> str:
        return "refunded"

    agent = Agent(name="billing", tools=[refund])
    async with harness(agent, config={"limits": {"tokens_per_day": 1}}) as bot:
        bot.model.will_say(Answer(calls=[("refund", {})]))
        assert re.search("used up.*already started: refund", await bot.ask("refund it"))


async def test_a_stop_with_nothing_to_stop_leaves_the_failed_request(harness):
    async with harness() as bot:
        bot.model.will_say(Answer(status=400))
        await bot.ask("question")
        assert "nothing of yours" in await bot.ask("/stop")
        assert await bot.ask("/retry") == "You said: question"
