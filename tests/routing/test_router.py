import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from turnpost.config import validate
from turnpost.contracts.agent import Agent
from turnpost.messages import Message
from turnpost.routing import Router
from turnpost.routing.classifier import read_choice
from turnpost.testing.model import Answer

AGENTS = (
    Agent(name="chat", priority=10, patterns=[r"^hi\W*$"]),
    Agent(name="billing", description="Invoices", patterns=["refund", "(a+)+$"]),
    Agent(name="shipping", patterns=["parcel", "café"], claims={"category": "logistics"}),
    Agent(name="info", priority=50, patterns=["turnbot", "^who are you"]),
    Agent(name="planner", priority=40, claims={"complexity": "high"}),
    Agent(name="guard", priority=100, claims={"requires_approval": True}, pinned=["telegram:*"]),
)
BILLED = [Message("assistant", "It was 40 euros.", agent="billing")]


@pytest.fixture
def route(said, model):
    settings = validate({"bot": {"name": "turnbot"}, "model": {"router_name": "router"}})
    router = Router(AGENTS, settings)

    async def decide(text, history=(), offered=AGENTS, model=model, **fields):
        return await router.route(said(text, **fields), history, offered, model, handle="shop_bot")

    return decide


@pytest.mark.parametrize(
    ("text", "fields", "agent", "tier"),
    [
        ("refund", {"agent": "planner"}, "planner", "rule"),
        ("@Planner a refund", {}, "planner", "rule"),
        ("planner: a refund", {}, "planner", "rule"),
        ("turnbot, please ask the planner to sort my refund", {}, "planner", "rule"),
        ("refund", {"conversation": "telegram:7"}, "guard", "rule"),
        ("INFO: refund queued", {}, "billing", "pattern"),
        ("to the cafe\u0301", {}, "shipping", "pattern"),
        ("I want a REFUND", {}, "billing", "pattern"),
        ("who are you to refuse a refund", {}, "info", "pattern"),
        ("hi turnbot please refund this", {}, "billing", "pattern"),
        ("hi @shop_bot!", {}, "chat", "pattern"),
        ("what is turnbot?", {}, "info", "pattern"),
        (f"{'a' * 100_000}! parcel", {}, "shipping", "pattern"),
    ],
    ids=lambda value: str(value)[:30],
)
async def test_rules_and_patterns_need_no_model(route, fake, text, fields, agent, tier):
    decision = await route(text, **fields)
    assert (decision.agent.name, decision.tier, fake.prompts) == (agent, tier, [])


async def test_one_agent_leaves_nothing_to_decide(route, fake):
    assert (await route("refund", offered=AGENTS[:1])).agent.name == "chat"
    assert not fake.prompts


async def test_an_agent_not_on_offer_is_out_of_reach_in_every_tier(route, fake):
    fake.will_say('{"agent": "billing"}')
    others = [agent for agent in AGENTS if agent.name != "billing"]
    decision = await route("billing: and the refund?", BILLED, others, agent="billing")
    assert decision.agent.name == "chat"
    assert "Invoices" not in fake.prompts[0].text


async def test_the_model_settles_patterns_of_equal_priority(route, fake):
    fake.will_say('{"agent": "shipping"}')
    decision = await route("refund my parcel")
    assert (decision.agent.name, decision.tier) == ("shipping", "model")
    assert "planner" not in fake.prompts[0].system


async def test_the_model_sees_the_registry_and_the_conversation(route, fake):
    answer = {"agent": "Billing", "type": "question", "complexity": "Low", "reasoning": "money"}
    fake.will_say(f"<think>{{hm}}</think>Here:\n```json\n{json.dumps(answer)}\n```")
    decision = await route("why so much? " + "x" * 50_000, BILLED)
    assert (decision.agent.name, decision.tier, decision.reason) == ("billing", "model", "money")
    assert decision.classification == {
        "type": "question",
        "complexity": "low",
        "requires_approval": False,
    }
    [prompt] = fake.prompts
    assert prompt.model == "router"
    assert all(part in prompt.text for part in ("Invoices", "logistics", "40 euros", "so much"))
    assert len(prompt.text) < 5000


@pytest.mark.parametrize(
    ("classes", "agent"),
    [
        ({"complexity": "high"}, "planner"),
        ({"category": "logistics"}, "shipping"),
        ({"complexity": "high", "requires_approval": "true"}, "guard"),
    ],
)
async def test_an_agent_takes_the_class_that_it_claims(route, fake, classes, agent):
    fake.will_say(json.dumps({"agent": "billing"} | classes))
    assert (await route("sort everything out")).agent.name == agent


@pytest.mark.parametrize("answer", ["Hard to say.", '{"agent": 7}', Answer("no", status=400)])
async def test_a_useless_model_falls_to_the_default(route, fake, answer):
    fake.will_say(answer)
    decision = await route("a secret plan")
    assert (decision.agent.name, decision.tier) == ("chat", "default")
    assert "secret" not in decision.reason


@pytest.mark.parametrize(
    ("text", "agent"),
    [("and last month?", "billing"), ("why?", "billing"), ("how tall is Everest?", "chat")],
)
async def test_by_default_a_follow_up_stays_with_its_agent(route, no_model, text, agent):
    decision = await route(text, BILLED, model=no_model)
    assert (decision.agent.name, decision.tier) == (agent, "default")


async def test_other_errors_reach_the_caller(route):
    class OverBudget:
        async def complete(self, prompt):
            raise PermissionError

    with pytest.raises(PermissionError):
        await route("anything", model=OverBudget())


@given(st.dictionaries(st.sampled_from(["agent", "type", "reasoning"]), st.text() | st.integers()))
def test_no_answer_picks_an_agent_that_it_did_not_name(answer):
    assert read_choice(json.dumps(answer | {"agent": "nobody"}), AGENTS) is None
