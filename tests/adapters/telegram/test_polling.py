import asyncio
import json
from contextlib import asynccontextmanager

import pytest
from aiohttp import web

from turnpost.adapters.telegram import polling
from turnpost.contracts.capabilities import NotStored
from turnpost.testing.telegram_api import error


@pytest.fixture
def listening(connect, monkeypatch):
    monkeypatch.setattr(polling, "FIRST_PAUSE", 0)

    @asynccontextmanager
    async def listening(accept):
        adapter = connect(listening=True)
        await adapter.start("", {})
        async with asyncio.TaskGroup() as tasks:
            listener = tasks.create_task(adapter.listen(accept))
            yield
            listener.cancel()

    return listening


async def test_a_batch_is_stored_together_in_order_before_it_is_confirmed(fake, listening):
    started, unconfirmed, together = [], [], asyncio.Barrier(3)

    async def accept(event):
        started.append(event.text)
        await together.wait()
        unconfirmed.append(len(fake.updates))

    for text in "abc":
        fake.push(fake.message(text))
    async with listening(accept):
        await fake.until(lambda: not fake.updates)
    assert (started, unconfirmed) == (["a", "b", "c"], [3, 3, 3])


async def test_what_was_not_stored_comes_again(fake, listening):
    offered = []

    async def accept(event):
        offered.append(event.text)
        if offered == ["a", "b"]:
            raise NotStored("the disk is full")

    for text in "abc":
        fake.push(fake.message(text))
    async with listening(accept):
        await fake.until(lambda: not fake.updates)
    assert offered == ["a", "b", "c", "b", "c"]


async def test_polling_outlasts_errors_and_bad_updates(fake, listening):
    events = asyncio.Queue()
    fake.scripted["getUpdates"] = [
        web.Response(status=502),
        web.Response(text="<html>"),
        error(409, "terminated by other getUpdates request"),
        error(429, "retry after 0", retry_after=0),
    ]
    fake.push(fake.update(message={"text": 7}))
    fake.push(fake.update(poll={}))
    async with listening(events.put):
        await fake.until(lambda: not fake.updates)
        fake.push(fake.message("still here"))
        await fake.until(lambda: not fake.updates)
    assert events.get_nowait().text == "still here"
    assert events.empty()


async def test_half_an_emoji_holds_up_no_update(fake, listening):
    events = asyncio.Queue()
    updates = [json.loads(fake.message(text).body) for text in ("cut", "next")]
    updates[0]["message"]["text"] += "\ud83d"
    fake.scripted["getUpdates"] = [web.json_response({"ok": True, "result": updates})]
    fake.push(fake.message("last"))
    async with listening(events.put):
        await fake.until(lambda: not fake.updates)
    assert [events.get_nowait().text for _ in range(2)] == ["cut\ufffd", "next"]


async def test_lower_ids_are_taken_after_a_silence(fake, listening):
    events = asyncio.Queue()
    low, high = fake.message("low"), fake.message("high")

    async def accept(event):
        events.put_nowait(event.text)
        if event.text == "high":
            fake.updates.clear()
            fake.push(low)
            fake.scripted["getUpdates"] = [web.json_response({"ok": True, "result": []})]

    fake.push(high)
    async with listening(accept):
        await fake.until(lambda: not fake.updates)
    assert [events.get_nowait(), events.get_nowait()] == ["high", "low"]
