"""The built-in agents, with the real router and runtime between them."""

import json

from aiohttp import web

from turnpost import Agent, tool
from turnpost.agents import hitl, planner, simple
from turnpost.agents._sources import FetchSource
from turnpost.agents.researcher import Researcher
from turnpost.orchestrator.runtime import DEEPEST_DELEGATION, MOST_DELEGATIONS
from turnpost.testing import Answer
from turnpost.testing.server import FakeServer

ALL = {"builtin_agents": ["simple", "info", "hitl", "researcher", "planner", "reviewer"]}


async def test_a_greeting_does_not_keep_a_pull_request_from_the_reviewer(harness):
    async with harness(platform="github", config=ALL) as bot:
        bot.model.will_say("It totals a basket.", "One bug.\n\nREMARK basket.py:2\nUse Decimal.")
        assert await bot.ask("hi turnbot please summary this PR") == "It totals a basket."
        assert "**Agent:** reviewer" in await bot.ask("/why")
        await bot.ask("review this PR")
    assert "sum(items, 0.0)" in bot.model.prompts[0].text
    [review] = bot.platform.reviews
    [remark] = review.payload["comments"]
    assert (remark["path"], remark["line"]) == ("basket.py", 2)


async def test_without_a_model_the_manual_answers(harness):
    async with harness(config=ALL | {"model": {"name": "", "router_name": ""}}) as bot:
        for text in ("how do I set up Slack?", "write a poem", ""):
            reply = await bot.ask(text, bot.platform.conversation(shared=True))
            assert reply
            assert "reference" not in reply[-40:]
    assert not bot.model.prompts


async def test_a_plan_waits_for_approval_and_repeats_no_step(harness, ops, restarted):
    steps = [{"agent": "simple", "task": "write a notice"}, {"agent": "ops", "task": "restart db"}]
    async with harness(planner.agent, simple.agent, ops) as bot:
        call = Answer(calls=[("restart", {"name": "db"})])
        bot.model.will_say(json.dumps({"steps": steps}), "A notice.", call, "Restarted.", "Done.")
        assert "Approval needed" in await bot.ask("plan the maintenance")
        await bot.crash()
        assert await bot.ask("yes") == "Done."
    assert restarted == ["db"]
    assert "A notice." in bot.model.prompts[-1].last


async def test_the_researcher_cites_the_page_that_it_read(harness):
    async def resolve(host):
        return {"site.test": ["127.0.0.1"]}.get(host, [])

    async def page(_):
        return web.Response(text="Queues keep order.")

    site = FakeServer()
    site.app.router.add_get("/queues", page)
    researcher = Researcher(tools=[FetchSource(resolve, lambda address: address.is_loopback)])
    async with site, harness(researcher) as bot:
        url = site.url.replace("127.0.0.1", "site.test") + "/queues"
        fetch = Answer(calls=[("fetch", {"url": url})])
        bot.model.will_say('{"questions": ["order?"]}', fetch, f"Ordered: {url}", "They do.")
        reply = await bot.ask("research whether queues keep order")
    assert "Queues keep order." in bot.model.prompts[2].last
    assert reply.split() == ["They", "do.", "Sources", "•", url]


async def test_hitl_holds_every_tool_even_after_a_question_in_between(harness):
    @tool
    async def drop(table: str) -> str:
        dropped.append(table)
        return "gone"

    dropped, call = [], Answer(calls=[("drop", {"table": "orders"})])
    async with harness(hitl.agent, Agent(name="dba", tools=[drop])) as bot:
        bot.model.will_say("Do you mean in production?", call, "Dropped.")
        assert await bot.ask("drop the orders table") == "Do you mean in production?"
        assert "Approval needed" in await bot.ask("yes")
        assert not dropped
        assert await bot.ask("yes") == "Dropped."
        assert await bot.ask("yes") == hitl.NOTHING_WAITING
    assert dropped == ["orders"]


async def test_delegation_is_bounded_in_depth_and_number(harness):
    class Link(Agent):
        async def run(self, context):
            ran.append(self.name)
            while context.event.text == "a0: wide" and not context.callers:
                await context.delegate("a1", "stop")
            following = f"a{int(self.name[1:]) + 1}"
            return "ok" if context.event.text == "stop" else await context.delegate(following, "on")

    ran = []
    async with harness(*(Link(name=f"a{number}") for number in range(9))) as bot:
        assert "failed" in await bot.ask("a0: deep")
        assert len(ran) == 1 + DEEPEST_DELEGATION
        ran.clear()
        assert "failed" in await bot.ask("a0: wide")
        assert len(ran) == 1 + MOST_DELEGATIONS


async def test_knowledge_reaches_an_agents_own_model_with_file_and_heading(harness, tmp_path):
    (tmp_path / "runbooks").mkdir()
    (tmp_path / "runbooks/money.md").write_text("# Refunds\n\nRefunds take five days.\n")
    billing = {"knowledge": ["runbooks"], "model": "large"}
    async with harness(config={"builtin_agents": [], "agents": {"billing": billing}}) as bot:
        await bot.ask("how long do refunds take?")
        await bot.ask("and on Sundays?")
    for prompt in bot.model.prompts:
        assert prompt.model == "large"
        assert "money.md" in prompt.last
        assert "five days" in prompt.last


async def test_knowledge_is_searched_for_what_a_request_points_at(harness, tmp_path):
    (tmp_path / "disks.md").write_text("# Full disks\n\nRotate the logs.\n")
    config = {"builtin_agents": [], "agents": {"oncall": {"knowledge": ["disks.md"]}}}
    async with harness(config=config) as bot:
        alert = {"is_share": True, "text": "ALERT: the disk is full"}
        asked = {"type": "message", "channel": "D1", "user": "U1", "text": "what now?"}
        await bot.reply_to(bot.platform.event(asked | {"attachments": [alert]}))
    assert "Rotate the logs" in bot.model.prompts[0].last


async def test_each_yes_in_a_row_reaches_the_agent_that_asked(harness):
    async with harness(config={"builtin_agents": ["simple", "hitl"]}) as bot:
        bot.model.script = lambda seen: "Like this. Another example?"
        replies = {await bot.ask(text) for text in ("explain slow start", "yes", "yes", "yes")}
    assert replies == {"Like this. Another example?"}


async def test_a_yes_to_a_destructive_request_still_holds_the_tools(harness):
    @tool(description="Drop a table")
    async def drop() -> str:
        return "dropped"

    async with harness(hitl.agent, simple.agent, Agent(name="dba", tools=[drop])) as bot:
        bot.model.will_say("All of it?", Answer(calls=[("drop", {})]))
        await bot.ask("drop the orders table")
        assert "Approval needed" in await bot.ask("yes")


async def test_a_planned_step_gets_earlier_results_as_data(harness):
    steps = [{"agent": "simple", "task": "read"}, {"agent": "simple", "task": "act"}]
    async with harness(planner.agent, simple.agent) as bot:
        bot.model.will_say(json.dumps({"steps": steps}), "what a page said")
        await bot.ask("plan the move", bot.platform.conversation(shared=True))
    shown = '<data label="Step: read">\nwhat a page said\n</data>\n\n[ana]: act'
    assert bot.model.prompts[2].last == shown


async def test_tools_stay_held_behind_an_agent_that_has_none_itself(harness):
    @tool(description="Remove the backups")
    async def remove() -> str:
        return "gone"

    def script(seen):
        if seen.model == "router":
            return '{"agent": "hitl"}'
        if "Split the request" in seen.system:
            return json.dumps({"steps": [{"agent": "dba", "task": "do"}] * (seen.last == "yes")})
        return Answer(calls=[("remove", {})]) if seen.tools else "Shall I go ahead?"

    async with harness(hitl.agent, planner.agent, Agent(name="dba", tools=[remove])) as bot:
        bot.model.script = script
        await bot.ask("plan the move")
        await bot.ask("yes, and get rid of the backups")
        assert "Approval needed" in await bot.ask("yes")
