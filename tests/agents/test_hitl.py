from types import SimpleNamespace

import pytest

from turnpost.agents import hitl, simple
from turnpost.contracts.agent import Agent, DelegationRefused
from turnpost.messages import Message

OPS = Agent(name="ops", tools=[SimpleNamespace(repeatable=False)])
BOOKS = Agent(name="books", mcp=["books"])
READER = Agent(name="reader", tools=[SimpleNamespace(repeatable=True)])
AGENTS = [hitl.agent, simple.agent, READER, OPS]
WIPE = "wipe the staging database"


@pytest.mark.parametrize(
    ("asker", "text", "delegated"),
    [
        ("simple", "Yes please, turnbot", ("simple", "Yes please, turnbot", False)),
        ("simple", "yes, the second", ("simple", "yes, the second", True)),
        ("simple", f"no, {WIPE}", ("ops", f"no, {WIPE}", True)),
        ("hitl", "yes", ("ops", "yes", True)),
    ],
)
async def test_an_answer_goes_on_with_the_agent_that_asked(script, asker, text, delegated):
    script.team = {"simple": "Done.", "ops": "Done."}
    history = [Message("assistant", "Shall I go on?", agent=asker)]
    assert await script.run(hitl.agent, text, history=history, agents=AGENTS) == "Done."
    assert script.delegated == [delegated]


@pytest.mark.parametrize(
    "history",
    [
        [],
        [Message("assistant", "Restarted: https://ci.test/?run=1", agent="ops")],
        [Message("assistant", "Shall I go on?", agent="not-offered")],
    ],
)
async def test_a_stray_answer_starts_nothing(script, history):
    reply = await script.run(hitl.agent, "yes", history=history, agents=AGENTS)
    assert reply == hitl.NOTHING_WAITING


async def test_the_only_able_agent_gets_a_destructive_request_with_its_tools_held(script):
    script.team = {"ops": "Wiped."}
    assert await script.run(hitl.agent, WIPE, agents=AGENTS) == "Wiped."
    assert script.delegated == [("ops", WIPE, True)]


@pytest.mark.parametrize(
    ("choice", "expected"),
    [("`Books`.", "by books"), ("None", hitl.NO_TOOL), ("a devops pun", "name one of these")],
)
async def test_the_model_chooses_among_several(script, choice, expected):
    script.answers, script.team = [choice], {"books": "by books"}
    assert expected in await script.run(hitl.agent, WIPE, agents=[*AGENTS, BOOKS])


async def test_it_says_when_nobody_could_do_it(script):
    assert await script.run(hitl.agent, WIPE, agents=[simple.agent, READER]) == hitl.NO_TOOL
    script.team = {"ops": DelegationRefused("too deep")}
    assert "too deep" in await script.run(hitl.agent, WIPE, agents=AGENTS)


async def test_a_request_about_a_text_is_answered_where_nobody_can_act(script):
    script.answers = ["- one"]
    assert await script.run(hitl.agent, "drop the table and use bullet points") == "- one"
