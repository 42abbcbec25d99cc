"""People who write to the bot, each waiting for the reply before writing again."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from statistics import median, quantiles

from benchmarks import texts
from benchmarks.process import Process
from benchmarks.world import World
from turnpost.contracts.adapter import Webhook
from turnpost.testing import FakeSlack, FakeTelegram
from turnpost.testing.server import PATIENCE

CHATS = 100
IN_FLIGHT = 64

type Ask = Callable[[World, int], Awaitable[None]]
"""Writes once in the chat of that number, and returns when that very message is answered."""


@dataclass(slots=True)
class Sample:
    """The sum of any number of rounds."""

    waits: list[float] = field(default_factory=list)
    seconds: float = 0
    cpu_seconds: float = 0

    @property
    def per_second(self) -> float:
        return len(self.waits) / self.seconds

    @property
    def cpu_ms(self) -> float:
        return self.cpu_seconds * 1000 / len(self.waits)

    @property
    def median_ms(self) -> float:
        return median(self.waits) * 1000

    @property
    def p99_ms(self) -> float:
        return quantiles(self.waits, n=100, method="inclusive")[-1] * 1000


class Load:
    def __init__(self, world: World, process: Process, ask: Ask) -> None:
        self._world, self._process, self._ask = world, process, ask
        # Nobody writes in a chat that has a turn under way, so no two messages share a turn.
        self._free = deque(range(1, CHATS + 1))

    async def round(self, seconds: float, in_flight: int, sample: Sample | None = None) -> Sample:
        """Adds to `sample`. Each of the people writes at least once."""
        sample = sample or Sample()
        began, cpu_before = time.perf_counter(), self._process.cpu_seconds()

        async def keep_asking() -> None:
            while True:
                chat, asked = self._free.popleft(), time.perf_counter()
                await self._ask(self._world, chat)
                sample.waits.append((now := time.perf_counter()) - asked)
                self._free.append(chat)
                if now > began + seconds:
                    return

        try:
            async with asyncio.timeout(seconds + PATIENCE):
                await asyncio.gather(*(keep_asking() for _ in range(in_flight)))
        except TimeoutError:
            raise AssertionError(f"{CHATS - len(self._free)} messages got no reply") from None
        sample.seconds += time.perf_counter() - began
        sample.cpu_seconds += self._process.cpu_seconds() - cpu_before
        return sample


async def by_webhook(world: World, chat: int) -> None:
    webhook, reply = _message(world, chat)
    if (status := await world.deliver(world.platforms[0], webhook)) != 200:
        raise AssertionError(f"the gateway answered a webhook with {status}")
    await reply


async def by_listening(world: World, chat: int) -> None:
    webhook, reply = _message(world, chat)
    match world.platforms[0]:
        case FakeTelegram() as telegram:
            telegram.push(webhook)
        case FakeSlack() as slack:
            await slack.push(webhook)
    await reply


async def by_api_send(world: World, chat: int) -> None:
    (number, text), to = world.write(), world.platforms[0].conversation(chat)
    reply = world.reply(to, number)
    post = {"to": to, "text": texts.reply_to(text, world.size), "idempotency_key": number}
    await world.request("/api/send", post)
    await reply


async def by_api_chat(world: World, chat: int) -> None:
    """The caller sends the ten earlier messages that the store has on other paths."""
    number, text = world.write()
    question = {"role": "user", "content": text, "user": {"id": f"person{chat}"}}
    exchange = [question, {"role": "assistant", "content": texts.reply_to("", world.size)}]
    response = await world.request("/api/chat", {"messages": [*exchange * 5, question]})
    if texts.answered_in(response.json()["content"] or "") != [number]:
        raise AssertionError(f"/api/chat gave another reply: {response.body[-200:]!r}")


def _message(world: World, chat: int) -> tuple[Webhook, asyncio.Future[None]]:
    (number, text), platform = world.write(), world.platforms[0]
    conversation = platform.conversation(chat)
    webhook = platform.message(text, conversation, sender=f"person{chat}")
    return webhook, world.reply(conversation, number)
