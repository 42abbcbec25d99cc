import asyncio

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from turnpost.agents import researcher
from turnpost.agents._sources import FetchSource
from turnpost.contracts.agent import OutcomeUnknown
from turnpost.contracts.model import ModelError


@pytest.fixture
async def page():
    async def serve(_):
        return web.Response(text="Queues keep order.")

    site = web.Application()
    site.router.add_get("/Queue_(data)", serve)
    async with TestServer(site) as server:
        yield f"http://127.0.0.1:{server.port}/Queue_(data)"


async def test_workers_run_together_and_only_pages_that_were_read_are_cited(script, page):
    fetch = FetchSource(policy=lambda address: address.is_loopback)
    both_started = asyncio.Barrier(2)

    async def read(asked):
        await both_started.wait()
        script.results.append(await fetch.call({"url": page}, asked.context))
        return f"They keep order ({page})."

    async def invent(_):
        await both_started.wait()
        return "Page read: https://invented.test/a"

    script.answers = [
        '{"questions": ["order?", "speed?", "order?"]}',
        read,
        invent,
        f"[Ordered]({page}), [fast](https://invented.test/a): https://invented.test/b. `http://x`",
    ]
    assert await script.run(researcher.agent, "research queues") == (
        f"[Ordered]({page}), fast (unverified): (unverified link removed). `http://x`"
        f"\n\n**Sources**\n\n- <{page}>"
    )


async def test_it_says_when_it_read_nothing(script):
    script.answers = ["no JSON here", ModelError("down"), "Probably Kafka."]
    reply = await script.run(researcher.agent, "research queues")
    assert reply == f"*{researcher.NO_SOURCES}*\n\nProbably Kafka."
    assert script.asked[1].text == "research queues"


async def test_an_unknown_outcome_is_not_swallowed(script):
    script.answers = ['{"questions": ["order?"]}', OutcomeUnknown("cut off")]
    with pytest.raises(OutcomeUnknown):
        await script.run(researcher.agent, "research queues")
