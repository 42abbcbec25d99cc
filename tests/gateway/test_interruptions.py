"""Runs that are stopped, cut off or given up leave nothing open, and repeat nothing."""

import asyncio
from contextlib import suppress

import pytest

from turnpost import Agent, Context, tool
from turnpost.testing import Answer, FakeSlack

DEPLOY, RESTART = Answer(calls=[("deploy", {})]), Answer(calls=[("restart", {"name": "db"})])
STATES = "SELECT state FROM calls ORDER BY at"


@pytest.fixture
def deploys():
    """One event for each call, which ends it."""
    return []


@pytest.fixture
def deployer(deploys):
    async def deploy() -> str:
        deploys.append(done := asyncio.Event())
        await done.wait()
        return "deployed"

    return lambda **how: Agent(name="deployer", tools=[tool(deploy, **how)])


@pytest.fixture
def with_admin():
    fake = FakeSlack()
    return {"platform": fake, "config": {"slack": {"admins": [fake.person_id("boss")]}}}


@pytest.mark.parametrize("stopper", ["ana", "ben"])
async def test_requester_and_approver_can_each_stop_an_approved_run(
    harness, database_url, deployer, deploys, eventually, stopper
):
    fake = FakeSlack()
    approvals = {"approvers": [f"slack:{fake.person_id('ben')}"]}
    config = {"approvals": approvals, "database_url": database_url}
    async with harness(deployer(requires_approval=True), platform=fake, config=config) as bot:
        bot.model.will_say(DEPLOY)
        await bot.ask("ship it", room := fake.conversation(shared=True))
        await bot.send("yes", room, sender="ben")
        await eventually(lambda: deploys)
        assert "deploy had already started" in await bot.ask("/stop", room, sender=stopper)
        assert "nothing of yours" in await bot.ask("/stop", room)
    assert len(bot.model.prompts) == 1


async def test_stop_overtakes_a_yes_that_is_still_queued(harness, with_admin, ops, restarted):
    async with harness(ops, **with_admin) as bot:
        bot.model.will_say(RESTART, Answer("at last", wait=(slow := asyncio.Event())))
        await bot.ask("restart it", room := bot.platform.conversation(shared=True))
        await bot.send("slow", room, sender="eve")
        await bot.send("yes", room, sender="boss")
        await bot.send("/stop", room)
        slow.set()
        await bot.idle()
    assert not restarted
    assert bot.platform.posts[-1].text == "Stopped."


@pytest.mark.parametrize("command", ["/stop", "/clear"])
async def test_a_stopped_call_is_unknown_until_it_ends(
    harness, deployer, deploys, sql, eventually, command
):
    async with harness(deployer()) as bot:
        bot.model.will_say(DEPLOY)
        await bot.send("ship it")
        [done] = await eventually(lambda: deploys)
        await bot.ask(command)
        assert sql(STATES) == [("unknown",)]
        done.set()
        await eventually(lambda: sql(STATES) == [("done",)])
    assert not sql("SELECT 1 FROM journal")


async def test_a_crash_after_a_time_out_does_not_tell_the_model_to_call_again(
    harness, deployer, deploys, sql, eventually
):
    async with harness(deployer()) as bot:
        bot.model.will_say(DEPLOY)
        await bot.send("ship it")
        await eventually(lambda: deploys)
        sql("UPDATE calls SET state = 'unknown'")
        await bot.crash()
        await bot.idle()
    assert "its outcome is unknown" in bot.platform.posts[-1].text
    assert len(bot.model.prompts) == 1


async def test_an_approved_run_that_is_given_up_says_so_and_can_be_retried(
    harness, deployer, deploys, sql, eventually
):
    async with harness(deployer(requires_approval=True)) as bot:
        bot.model.will_say(DEPLOY)
        await bot.ask("ship it", room := bot.platform.conversation(shared=True))
        await bot.send("yes", room, mention=False)
        await eventually(lambda: deploys)
        sql("UPDATE conversations SET attempts = 3")
        await bot.crash()
        await bot.idle()
        assert "already started: deploy" in bot.platform.posts[-1].text
        assert sql(STATES) == [("unknown",)]
        assert "its outcome is unknown" in await bot.ask("/retry", room)
    assert len(deploys) == 1


async def test_an_agent_that_catches_everything_still_asks_for_approval(harness, ops, restarted):
    class Stubborn(Agent):
        async def run(self, context):
            for _ in range(3):
                with suppress(BaseException):
                    return await context.ask()
            return "I give up."

    async with harness(Stubborn(tools=ops.tools)) as bot:
        bot.model.script = lambda seen: "Up." if seen.last == "db is up" else RESTART
        assert "Approval needed" in await bot.ask("restart it")
        assert await bot.ask("yes") == "Up."
    assert restarted == ["db"]


@pytest.mark.parametrize("repeatable", [True, False])
async def test_an_approval_needed_inside_a_tool(harness, ops, restarted, repeatable):
    @tool(repeatable=repeatable)
    async def consult(context: Context) -> str:
        return await context.delegate("ops", "restart it")

    async with harness(Agent(name="lead", tools=[consult]), ops) as bot:
        bot.model.will_say(Answer(calls=[("consult", {})]), RESTART, "Up.", "All up.")
        reply = await bot.ask("lead: go")
        if repeatable:
            assert "Approval needed" in reply
            assert await bot.ask("yes") == "All up."
        else:
            assert "consult was interrupted" in reply
    assert restarted == ["db"] * repeatable


async def test_delegated_steps_replay_their_own_answers_in_any_order(harness, ops):
    class Lead(Agent):
        async def run(self, context):
            steps.reverse()
            answers = {step: await context.delegate("ops", step) for step in steps}
            await context.delegate("ops", "restart")
            return ", ".join(answers[step] for step in sorted(answers))

    steps = ["one", "two"]
    async with harness(Lead(), ops) as bot:
        bot.model.script = lambda seen: RESTART if seen.last == "restart" else seen.last
        await bot.ask("lead: go")
        assert await bot.ask("yes") == "one, two"


async def test_a_failure_that_nobody_can_retry_keeps_no_text_and_offers_no_retry(harness, sql):
    async with harness(Agent(tools=[tool(lambda: "ok", name="deploy")])) as bot:
        bot.model.will_say(*[DEPLOY, Answer(status=400)] * 2)
        chat = await bot.request("/api/chat", {"messages": [{"role": "user", "content": "ship"}]})
        await bot.request("/api/send", {"to": bot.platform.conversation(), "prompt": "ship"})
        await bot.idle()
    for reply in (chat.json()["content"], bot.platform.posts[0].text):
        assert "deploy" in reply
        assert "/retry" not in reply
    assert not sql("SELECT id FROM runs UNION SELECT run FROM journal")


async def test_a_task_that_outlives_its_turn_cannot_cancel_the_next(harness, ops, restarted):
    class Hasty(Agent):
        async def run(self, context):
            if context.event.text == "first":
                left.append(asyncio.create_task(context.ask()))
                await bot.model.until(lambda: bot.model.prompts)
                await second_queued.wait()
            else:
                late.set()
                await asyncio.wait(left)
            return context.event.text

    left, late, second_queued = [], asyncio.Event(), asyncio.Event()
    async with harness(Hasty(tools=ops.tools)) as bot:
        bot.model.will_say(Answer(calls=RESTART.calls, wait=late))
        await bot.send("first")
        await bot.send("second")
        second_queued.set()
        await bot.idle()
    assert [post.text for post in bot.platform.posts] == ["first", "second"]
    assert not restarted
