import threading

import pytest

from turnpost.contracts.agent import Agent, Bot
from turnpost.messages import Message, Person
from turnpost.models import OpenAILLM
from turnpost.routing import ChannelResponseRouter, Gate, KeywordRouter, SlackResponseRouter
from turnpost.testing.model import Answer

ADVISED = [
    Message("user", "the export is stuck", Person("U1", "ana")),
    Message("assistant", "Restart the worker.", agent="ops"),
]
YES = '{"should_respond": true, "reasoning": "a follow-up"}'
DOUBTFUL = "the importer runs on the old cluster"


@pytest.fixture
def decide(said, model):
    agents = [Agent(description="Runs the cluster"), Agent(description="Payroll", allow=["x:y"])]

    async def verdict(text, history=ADVISED, *, listening=False, router=None, **fields):
        gate = Gate(Bot("turnbot"), agents, "router", router)
        event = said(text, **fields)
        return await gate.decide(event, history, model, listening=listening, handle="ops_bot")

    return verdict


@pytest.mark.parametrize(
    ("text", "history", "fields", "responds"),
    [
        ("thanks", [], {"private": True}, True),
        ("thanks", [], {"addressed": True}, True),
        ("ops_bot, any news?", [], {}, True),
        ("why is it stuck?", [], {}, False),
        ("lovely day", [], {"listening": True}, False),
        ("that didn't work", ADVISED, {}, True),
        ("that didn't work", ADVISED, {"for_another": True}, False),
        ("that didn't work", ADVISED, {"sender": Person("B2", "ci", is_bot=True)}, False),
        ("thanks!", ADVISED, {}, False),
    ],
)
async def test_clear_cases_cost_no_model_call(decide, fake, text, history, fields, responds):
    assert (await decide(text, history, **fields)).should_respond is responds
    assert not fake.prompts


@pytest.mark.parametrize(
    ("answer", "responds"),
    [
        (YES, True),
        ('{"should_respond": false}', False),
        ("Yes, I think so", False),
        ('{"should_respond": "perhaps"}', False),
        (Answer("no", status=400), False),
    ],
)
async def test_in_doubt_only_a_clear_yes_from_the_model_speaks(decide, fake, answer, responds):
    fake.will_say(answer)
    assert (await decide(DOUBTFUL)).should_respond is responds
    assert fake.prompts[0].model == "router"


async def test_where_it_listens_the_model_may_take_a_first_question(decide, fake):
    fake.will_say(YES)
    assert (await decide("does anyone know why it is stuck?", [], listening=True)).should_respond
    assert "Runs the cluster" in fake.prompts[0].system
    assert "Payroll" not in fake.prompts[0].system


async def test_a_channel_router_replaces_the_gate_off_the_event_loop(decide):
    class Never(ChannelResponseRouter):
        def should_agent_respond(self, messages):
            self.messages, self.thread = messages, threading.current_thread()
            return {"should_respond": False, "reasoning": "never"}

    never = Never()
    verdict = await decide("hello", router=never, addressed=True)
    assert (verdict.should_respond, verdict.reasoning) == (False, "never")
    assert never.thread is not threading.current_thread()
    assert [(m["role"], m["content"], m.get("user", {}).get("id")) for m in never.messages] == [
        ("user", "the export is stuck", "U1"),
        ("assistant", "Restart the worker.", None),
        ("user", "@turnbot hello", "U1"),
    ]
    assert (await decide("hello", router=never, private=True)).should_respond


@pytest.mark.parametrize("answer", [lambda: 1 / 0, lambda: None, lambda: {"reasoning": "hm"}])
async def test_a_broken_channel_router_is_silent(decide, answer):
    class Broken(ChannelResponseRouter):
        def should_agent_respond(self, messages):
            return answer()

    assert not (await decide("hello", router=Broken(), addressed=True)).should_respond


async def test_the_default_gate_serves_as_a_channel_router_under_any_name(decide, fake):
    client = OpenAILLM("answer", f"{fake.url}/v1", fake.api_key)
    router = SlackResponseRouter(client, agent_description="Knows Python", model_id="cheap")
    assert (await decide("hello", [], router=router, addressed=True)).should_respond
    assert (await decide("that didn't work", router=router)).should_respond
    fake.will_say(YES)
    assert (await decide(DOUBTFUL, router=router)).reasoning == "a follow-up"
    [prompt] = fake.prompts
    assert prompt.model == "cheap"
    assert "Knows Python" in prompt.system


@pytest.mark.parametrize(
    ("messages", "responds"),
    [
        ("[ana]: hello\n[bo]: the Deploy is\nstuck", True),
        ("[ana]: deploying now", True),
        ("[ana]: is C++ supported?", True),
        ("[ana]: ask opsbot", True),
        ("[ana]: deploy it\n[bo]: lunch?", False),
        ("[ana]: redeployment", False),
        ("[OpsBot]: deploy done", False),
        ([{"role": "user", "content": "deploy"}], True),
        ([{"role": "assistant", "content": "deploy", "agent": {"name": "ci"}}], False),
        ([], False),
    ],
)
def test_keywords(messages, responds):
    router = KeywordRouter("OpsBot", ["deploy", "c++"])
    assert router.should_agent_respond(messages)["should_respond"] is responds
