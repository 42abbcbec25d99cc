"""With the real embedding model, which the first run downloads."""

import asyncio
import sys

import pytest
from aiohttp import web
from structlog.testing import capture_logs

from turnpost.config import validate
from turnpost.contracts.agent import Agent
from turnpost.messages import Message
from turnpost.routing import Router, model_files
from turnpost.testing.server import FakeServer

pytest.importorskip("onnxruntime")
hub = pytest.importorskip("huggingface_hub.constants")

BILLING = Agent(
    name="billing",
    examples=["why was I charged twice", "I need a refund", "send me last month's invoice"],
)
GARDEN = Agent(
    name="garden",
    examples=["when do I prune roses", "my tomato plants are wilting", "how often to water a lawn"],
)
LAW = Agent(name="law", description="Reviews contracts and legal agreements", priority=10)
AGENTS = (BILLING, GARDEN, LAW)


@pytest.fixture(scope="module")
def folder():
    name = validate({}).routing.local_model
    return model_files.find(name, validate({}).folder) or model_files.download(name)


@pytest.fixture
async def fake_hub(folder, monkeypatch):
    """A hub that has no model, and says so only once `answers` is set."""

    async def refuse(request):
        server.asked += 1
        server.changed()
        await server.answers.wait()
        return web.Response(status=404)

    server = FakeServer()
    server.asked, server.answers = 0, asyncio.Event()
    server.app.router.add_route("*", "/{path:.*}", refuse)
    async with server:
        template = hub.HUGGINGFACE_CO_URL_TEMPLATE.replace(hub.ENDPOINT, server.url)
        monkeypatch.setattr(hub, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(hub, "ENDPOINT", server.url)
        monkeypatch.setattr(hub, "HF_HUB_DISABLE_TELEMETRY", True)
        yield server


@pytest.fixture
async def start(fake_hub, said, no_model):
    routers = []

    async def started(agents=AGENTS, **routing):
        routers.append(router := Router(agents, validate({"routing": routing})))
        await router.start()

        async def route(text, history=(), offered=agents):
            decision = await router.route(said(text), history, offered, no_model)
            return decision.agent.name if decision.tier == "local" else None

        route.ready = router.ready
        return route

    yield started
    for router in routers:
        router.close()


async def test_it_decides_from_the_first_message_with_no_network_call(start, fake_hub):
    expected = {
        "you charged my card twice": "billing",
        "should I prune my roses in March?": "garden",
        "please review this legal contract": "law",
        f"I need a refund\n```\n{'tomato plants ' * 5000}\n```": "billing",
        "hello": None,
        "ok thanks": None,
        "": None,
        "🙂": None,
        "who won the world cup in 2018": None,
    }
    route = await start()
    assert await asyncio.gather(*map(route, [*expected] * 5)) == [*expected.values()] * 5
    assert fake_hub.asked == 0


async def test_it_leaves_what_it_cannot_judge(start, folder):
    route = await start(local_model=str(folder))
    gardening = [Message("assistant", "Buy new shears.", agent="garden")]
    assert await route("and I need a refund") == "billing"
    assert await route("and I need a refund", gardening) is None
    assert await route("I need a refund", offered=(GARDEN, LAW)) is None


async def test_one_agent_with_examples_does_not_take_everything(start):
    route = await start((BILLING, Agent(name="other")))
    assert await route("I want a refund") == "billing"
    assert await route("how do I boil an egg") is None


async def test_texts_that_the_model_cannot_read_are_not_alike(start):
    route = await start((BILLING, GARDEN, Agent(name="party", examples=["🎉", "🚀", "ฉลอง"])))
    assert [await route(text) for text in ("😡", "สวัสดี", "退款", "x" * 200)] == [None] * 4
    assert await route("I need a refund 😡") == "billing"


async def test_a_cancelled_turn_spoils_no_other(start):
    route = await start()
    await route.ready()
    first, second = (asyncio.create_task(route("I need a refund")) for _ in range(2))
    await asyncio.sleep(0)
    first.cancel()
    assert await second == "billing"


async def test_embeddings_are_cached_and_a_damaged_cache_is_rebuilt(start, tmp_path):
    await (await start()).ready()
    [cache] = (tmp_path / "cache" / "turnpost").iterdir()
    content, written = cache.read_bytes(), cache.stat().st_mtime_ns
    await (await start()).ready()
    assert cache.stat().st_mtime_ns == written
    cache.write_bytes(content[:200])
    assert await (await start())("I need a refund") == "billing"
    assert cache.read_bytes() == content


async def test_messages_do_not_wait_for_a_download_that_then_fails(start, fake_hub):
    with capture_logs() as logs:
        route = await start(local_model="nobody/nothing")
        await fake_hub.until(lambda: fake_hub.asked)
        assert await route("I need a refund") is None
        fake_hub.answers.set()
        await route.ready()
    assert logs[-1]["event"] == "the local routing tier is skipped"


@pytest.mark.parametrize(
    ("absent", "routing", "cause"),
    [("onnxruntime", {}, "extra `local`"), ("", {"local_model": "./gone"}, "no folder")],
)
async def test_it_is_skipped_with_one_line(start, monkeypatch, absent, routing, cause):
    monkeypatch.setitem(sys.modules, absent, None)
    with capture_logs() as logs:
        assert await (await start(**routing))("I need a refund") is None
    [line] = logs
    assert cause in str(line["error"])
