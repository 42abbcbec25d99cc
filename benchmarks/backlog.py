"""A gateway that starts with a full inbox, as after an outage of its model or its host."""

import asyncio
from functools import partial
from itertools import batched

from benchmarks.process import serving
from benchmarks.run import DATABASES, Run, print_header, print_row
from benchmarks.world import World
from turnpost.messages import Event, Person
from turnpost.store import Transaction
from turnpost.store.conversation import Conversation, Kind
from turnpost.store.rows import ConversationRow
from turnpost.testing import FakeTelegram
from turnpost.testing.server import PATIENCE

EVENTS, CHATS = 100_000, 25_000
MOST_MB = 250


async def measure(run: Run) -> None:
    events, chats = run.scaled(EVENTS), run.scaled(CHATS)
    print_header(
        f"A backlog of {events:,} events in {chats:,} Telegram chats, one turn for each chat",
        ["Database"],
        ["Drained in, s", "Events/s", "CPU-ms for each event", "Peak MB"],
    )
    peaks = []
    for database in run.databases:
        async with World(run, database, FakeTelegram()) as world:
            replies = await _fill_inbox(world, events, chats)
            async with serving(world) as gateway:
                await _drained(replies)
                seconds, cpu_ms = gateway.age(), gateway.cpu_seconds() * 1000 / events
        peaks.append(gateway.peak_mb)
        print_row(DATABASES[database], seconds, events / seconds, cpu_ms, gateway.peak_mb)
    run.target(f"a backlog drains in under {MOST_MB} MB", max(peaks) < MOST_MB)


async def _fill_inbox(world: World, count: int, chats: int) -> list[asyncio.Future[None]]:
    events, replies = [], []
    for _ in range(count):
        (number, text), chat = world.write(), str(world.random.randrange(chats) + 1)
        key, sender = world.platforms[0].conversation(int(chat)), Person(chat, f"person{chat}")
        events.append(
            Event(
                key=str(number), conversation=key, chat=chat, sender=sender, text=text, private=True
            )
        )
        replies.append(world.reply(key, number))
    async with world.store() as store:
        for group in batched(events, 5000, strict=False):
            reads = [(ConversationRow, event.conversation) for event in group]
            await store.write(partial(_enqueue, group), reads)
    return replies


async def _enqueue(events: tuple[Event, ...], transaction: Transaction) -> None:
    for event in events:
        conversation = await Conversation.open(transaction, event.conversation)
        conversation.enqueue(event, Kind.MESSAGE)


async def _drained(replies: list[asyncio.Future[None]]) -> None:
    waiting = set(replies)
    while waiting:
        answered, waiting = await asyncio.wait(waiting, timeout=PATIENCE)
        if not answered:
            raise AssertionError(f"{len(waiting):,} events got no reply")
