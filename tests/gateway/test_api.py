"""`/api/chat`, `/api/send`, `/metrics`, logs, and `create_app`."""

import asyncio
import io
import json
import logging
from itertools import cycle

import pytest
import structlog
from aiohttp.test_utils import TestClient, TestServer

from turnpost import Agent, create_app, logs
from turnpost.config import ConfigError
from turnpost.testing import Answer, FakeSlack
from turnpost.testing.harness import TOKEN


def chat(*texts, **more):
    said = zip(cycle(["user", "assistant"]), texts)
    return {"messages": [{"role": role, "content": text} for role, text in said]} | more


async def test_only_health_checks_need_no_token(harness):
    async with harness() as bot:
        for token in ("", "wrong", TOKEN + "x"):
            for path, body in (("/metrics", None), ("/api/chat", {}), ("/api/send", {})):
                assert (await bot.request(path, body, token=token)).status == 401
        for path in ("/healthz", "/readyz"):
            assert (await bot.request(path, token="")).status == 200


async def test_chat_answers_from_the_callers_history_and_stores_no_text(harness, on_disk):
    async with harness() as bot:
        answer = (await bot.request("/api/chat", chat("first", "reply", "own words"))).json()
        assert (answer["agent"], answer["content"]) == ("simple", "You said: own words")
        assert len(bot.model.prompts[0].messages) == 3
        silent = (await bot.request("/api/chat", chat("lunch?", source="slack"))).json()
        assert (silent["should_respond"], silent["content"]) == (False, None)
        bot.model.will_say(Answer(status=400))
        assert (await bot.request("/api/chat", chat("own words"))).status == 502
        for malformed in ({}, [], chat(), chat(1), {"messages": "hi"}):
            assert (await bot.request("/api/chat", malformed)).status == 400
        assert not on_disk("own words")


async def test_chat_can_approve_nothing(harness, ops, restarted):
    async with harness(ops) as bot:
        bot.model.will_say(Answer(calls=[("restart", {"name": "db"})]))
        answer = await bot.request("/api/chat", chat("restart db", "Approve?", "yes"))
    assert "needs an approval" in answer.json()["content"]
    assert not restarted


async def test_send_posts_once_for_a_key_across_a_restart(harness, platform):
    async with harness(platform=platform) as bot:
        to = bot.platform.conversation()
        send = {"to": to, "text": "/clear is a command", "idempotency_key": "k"}
        assert (await bot.request("/api/send", send)).status == 202
        await bot.idle()
        await bot.crash()
        assert (await bot.request("/api/send", send)).status == 202
        await bot.request("/api/send", {"to": to, "prompt": "greet them", "agent": "simple"})
        await bot.idle()
    given, prompted = bot.platform.posts_in(to)
    assert given.text == "/clear is a command"
    assert prompted.text.endswith("greet them")
    assert given.text in bot.model.prompts[0].text


async def test_send_says_what_is_wrong(harness):
    async with harness() as bot:
        to = bot.platform.conversation()
        for send, cause in (
            ({"to": "telegram:1", "text": "hi"}, "not configured"),
            ({"to": "slack:", "text": "hi"}, "malformed"),
            ({"to": f"{to}\n", "text": "hi"}, "malformed"),
            ({"to": to, "text": " "}, "either"),
            ({"to": to, "text": "hi", "prompt": "hi"}, "either"),
            ({"to": to, "prompt": "hi", "agent": "nobody"}, "no agent"),
            ({"to": to, "txt": "hi"}, "txt"),
            ({"to": to, "text": "x" * 1_000_001}, "longer than"),
            ({"to": to, "text": "hi", "idempotency_key": "k" * 400}, "longer than"),
        ):
            response = await bot.request("/api/send", send)
            assert response.status == 400
            assert cause in response.json()["error"]


async def test_metrics_count_turns_failures_and_queues(harness):
    async with harness() as bot:
        bot.platform.faults.append("refuse")
        await bot.ask("one")
        bot.model.will_say(Answer(wait=asyncio.Event()))
        await bot.send("two")
        lines = (await bot.request("/metrics")).body.decode().splitlines()
    assert set(lines) >= {
        'turnpost_turns_total{outcome="answered",platform="slack",tier="rule"} 1.0',
        'turnpost_queue_depth{queue="events"} 1.0',
        'turnpost_queue_depth{queue="failed_parts"} 1.0',
        "turnpost_turn_seconds_count 1.0",
    }


@pytest.fixture
def written(monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [])
    earlier = structlog.get_config()
    logs.configure(stream=(stream := io.StringIO()))
    yield stream
    structlog.configure(**earlier)


async def test_logs_are_json_with_no_text_and_no_secret(harness, platform, written):
    class Careless(Agent):
        async def run(self, context):
            if "raise" in context.event.text:
                raise ValueError(context.event.text, context.platform_config.platform_token)
            return await context.ask()

    async with harness(Careless(), platform=platform) as bot:
        bot.platform.faults += ["error", "formatting", "refuse"]
        await bot.ask("confidential")
        bot.platform.faults.clear()
        reply = await bot.ask("raise confidential")
        secrets = [bot.platform.settings()["token"], bot.model.api_key, TOKEN]
    assert not [word for word in ("confidential", *secrets) if word in written.getvalue()]
    entries = map(json.loads, written.getvalue().splitlines())
    [failure] = [entry for entry in entries if entry["event"] == "turn failed"]
    assert failure["conversation"] == bot.platform.conversation()
    assert failure["ref"] in reply


async def test_create_app_runs_like_any_aiohttp_application(tmp_path, written):
    class Echo(Agent):
        async def run(self, context):
            return context.event.text

    async with FakeSlack() as slack:
        lines = (f"{name} = {json.dumps(value)}" for name, value in slack.settings().items())
        (config := tmp_path / "turnpost.toml").write_text("\n".join(["[slack]", *lines]))
        async with TestClient(TestServer(create_app(Echo(), config=config))) as client:
            webhook = slack.message("echo")
            await client.post("/webhooks/slack", data=webhook.body, headers=webhook.headers)
            [post] = await slack.until(lambda: slack.posts)
    assert post.text == "echo"


@pytest.mark.parametrize(
    ("platform", "allow", "status"),
    [
        ("slack", [], 202),
        ("slack", ["slack:C1"], 202),
        ("slack", ["slack:C2"], 400),
        ("github", [], 400),
        ("github", ["github:acme/*"], 400),
        ("github", ["github:acme/shop"], 202),
    ],
)
async def test_send_reaches_an_agent_only_where_it_is_offered(
    harness, ops, platform, allow, status
):
    ops.allow, ops.patterns = allow, ["restart"]
    async with harness(ops, Agent(name="chat"), platform=platform) as bot:
        send = {"to": bot.platform.conversation(shared=True), "prompt": "ops: restart it"}
        assert (await bot.request("/api/send", send | {"agent": "ops"})).status == status
        await bot.request("/api/send", send)
        await bot.idle()
    assert {bool(prompt.tools) for prompt in bot.model.prompts} == {status == 202}


async def test_chat_takes_any_string_as_a_senders_id(harness, database_url):
    async with harness(config={"database_url": database_url}) as bot:
        for sender in ("a\0b", "".join(map(str, range(20_000)))):
            said = {"role": "user", "content": "hi", "user": {"id": sender}}
            assert (await bot.request("/api/chat", {"messages": [said]})).status == 200


@pytest.mark.parametrize(
    ("agents", "options", "fix"),
    [
        ([Agent], {}, "instances of Agent"),
        ([Agent(), 8000], {}, "port=8000"),
        ([Agent()], {"channel_router": lambda messages: True}, "should_agent_respond"),
    ],
)
def test_a_wrong_argument_to_create_app_names_the_fix(agents, options, fix, tmp_path):
    (config := tmp_path / "turnpost.toml").touch()
    with pytest.raises(ConfigError, match=fix):
        create_app(*agents, config=config, **options)


async def test_a_prompt_that_no_agent_may_answer_is_refused(harness):
    async with harness(Agent(name="hr", allow=["slack:C9"])) as bot:
        response = await bot.request("/api/send", {"to": "slack:T1:C1", "prompt": "hello"})
    assert response.status == 400
    assert "no agent is offered" in response.json()["error"]
