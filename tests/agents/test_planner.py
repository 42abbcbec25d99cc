import asyncio
import json

import pytest

from turnpost.agents import planner
from turnpost.contracts.agent import Agent, DelegationRefused, OutcomeUnknown
from turnpost.contracts.model import ModelError

AGENTS = [planner.agent, Agent(name="a"), Agent(name="b")]


def plan(*steps):
    steps = [{"agent": agent, "task": task, "after": after} for agent, task, after in steps]
    return f"Here is {{my}} plan:\n```json\n{json.dumps({'steps': steps})}\n```"


async def test_independent_steps_run_together_and_later_ones_see_their_results(script):
    both_started = asyncio.Barrier(2)

    async def meet(task):
        await both_started.wait()
        return f"result of {task}"

    script.answers = [plan(("a", "one", []), ("a", "two", [2, 3]), ("B", "three", ["2"])), "Done."]
    script.team = {"a": meet, "b": "the end"}
    assert await script.run(planner.agent, "do it all", agents=AGENTS) == "Done."
    assert [result.text for result in script.handed_over[-1]] == ["result of two"]
    merged = [result.text for result in script.asked[-1].data]
    assert merged == ["result of one", "result of two", "the end"]


@pytest.mark.parametrize("nonsense", ["Sure!", '{"steps": [1]}', '{"steps": [{"task', plan()])
async def test_a_model_that_gives_no_plan_still_answers(script, nonsense):
    script.answers = [nonsense, "First pack."]
    assert await script.run(planner.agent, "plan a move", agents=AGENTS) == "First pack."


async def test_what_was_not_done_is_said_even_if_merging_fails(script):
    steps = [("a", "back up", []), ("b", "delete", [1]), *[("b", "look", [])] * 4]
    script.answers = [plan(*steps), ModelError("down")]
    script.team = {"a": DelegationRefused("limit"), "b": "looked"}
    reply = await script.run(planner.agent, "clean up", agents=AGENTS)
    assert [task for _, task, _ in script.delegated] == ["back up", "look", "look", "look"]
    assert reply.count("Not done") == reply.count("looked") == 3


async def test_an_unknown_outcome_stops_the_other_steps_and_is_raised_as_itself(script):
    script.answers = [plan(("a", "wait", []), ("b", "restart", []))]
    script.team = {"a": lambda _: asyncio.Event().wait(), "b": OutcomeUnknown("cut off")}
    with pytest.raises(OutcomeUnknown):
        await script.run(planner.agent, "do it all", agents=AGENTS)
