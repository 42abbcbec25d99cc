import asyncio

import pytest

from turnpost.contracts.capabilities import NotStored
from turnpost.messages import Button


class Inbox:
    def __init__(self, fake):
        self.fake, self.texts, self.committing = fake, [], asyncio.Event()
        self.committing.set()

    async def accept(self, event):
        self.texts.append(event.text)
        self.fake.changed()
        await self.committing.wait()
        if event.text == "disk full":
            raise NotStored


@pytest.fixture
async def slack(started):
    return await started(listening=True)


@pytest.fixture
async def inbox(fake, slack):
    inbox = Inbox(fake)
    task = asyncio.create_task(slack.listen(inbox.accept))
    await fake.until(lambda: fake.sockets)
    yield inbox
    task.cancel()
    await asyncio.wait([task])
    assert task.cancelled()
    await fake.until(lambda: not fake.sockets)


async def deliver(fake, webhook):
    envelope = await fake.push(webhook)
    await fake.until(lambda: envelope in fake.acknowledged)
    return envelope


async def test_messages_commands_and_presses_arrive(fake, slack, inbox, part):
    button = Button("Approve", "approve 1")
    await slack.send(part(buttons=(button,)))
    for webhook in (fake.message("hi"), fake.command("/clear"), fake.press(fake.posts[0], button)):
        await deliver(fake, webhook)
    assert inbox.texts == ["hi", "/clear", "approve 1"]


async def test_half_an_emoji_costs_no_message(fake, inbox):
    webhook = fake.message("cut HALF")
    await deliver(fake, fake.sign(webhook.body.replace(b"HALF", rb"\ud83d")))
    assert inbox.texts == ["cut \ufffd"]


async def test_a_burst_is_stored_together_in_order_and_only_then_acknowledged(fake, inbox):
    inbox.committing.clear()
    texts = [str(number) for number in range(30)]
    envelopes = [await fake.push(fake.message(text)) for text in texts]
    ignored = await deliver(fake, fake.event({"type": "reaction_added"}))
    assert (inbox.texts, fake.acknowledged) == (texts, [ignored])
    inbox.committing.set()
    await fake.until(lambda: set(envelopes) < set(fake.acknowledged))


async def test_what_was_not_stored_is_not_acknowledged(fake, inbox):
    await fake.push(fake.message("disk full"))
    assert fake.acknowledged == [await deliver(fake, fake.message("stored"))]


async def test_a_malformed_event_is_acknowledged_and_dropped(fake, inbox):
    await deliver(fake, fake.event({"type": "message", "ts": 7}))
    assert inbox.texts == []


@pytest.mark.parametrize("warned", [True, False])
async def test_a_closed_connection_is_replaced(fake, inbox, warned):
    [old] = fake.sockets
    await (old.send_json({"type": "disconnect", "reason": "warning"}) if warned else old.close())
    await fake.until(lambda: fake.sockets and old not in fake.sockets)
    await deliver(fake, fake.message("again"))
    assert inbox.texts == ["again"]


async def test_it_outlasts_an_outage(fake, inbox):
    fake.errors["apps.connections.open"], calls = "service_unavailable", len(fake.calls)
    await fake.sockets[0].close()
    await fake.until(lambda: len(fake.calls) > calls and not fake.sockets)
    fake.errors.clear()
    await deliver(fake, fake.message("back"))
    assert inbox.texts == ["back"]
