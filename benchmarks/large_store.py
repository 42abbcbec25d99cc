"""Turns and console pages on a store of a million messages, against one of a thousand."""

from contextlib import AsyncExitStack
from functools import partial
from itertools import batched

from psycopg import AsyncConnection

from benchmarks import console, texts
from benchmarks.load import CHATS, IN_FLIGHT, Load, Sample, by_webhook
from benchmarks.process import serving
from benchmarks.run import DATABASES, Run, print_header, print_row
from benchmarks.world import World
from turnpost.messages import Message, Person
from turnpost.store import Transaction
from turnpost.store.conversation import Conversation, new_id
from turnpost.store.history import Histories
from turnpost.store.rows import ConversationRow, Receipt, TurnRow
from turnpost.testing import FakeTelegram

FEW, MANY = 1000, 1_000_000
ROUNDS = 8
_SHORT = FEW // CHATS
"""The messages in a short conversation: as many as an agent is given."""


async def measure(run: Run) -> None:
    for database in run.databases:
        async with AsyncExitStack() as stack:
            worlds, loads = {}, {}
            for count in (FEW, run.scaled(MANY)):
                world = await stack.enter_async_context(World(run, database, FakeTelegram()))
                await _fill(world, count)
                gateway = await stack.enter_async_context(serving(world))
                worlds[name := f"{count:,} messages"] = world
                loads[name] = Load(world, gateway, by_webhook)
            await _compare_turns(run, DATABASES[database], loads)
            await console.compare(run, DATABASES[database], worlds)


async def _compare_turns(run: Run, database: str, loads: dict[str, Load]) -> None:
    """The stores take turns, so that a busy spell of the machine slows both."""
    cold, alone, busy = ({name: Sample() for name in loads} for _ in range(3))
    for _ in range(CHATS):
        for name, load in loads.items():
            await load.round(0, 1, cold[name])
    for _ in range(run.scaled(ROUNDS)):
        for name, load in loads.items():
            await load.round(0.1, 1, alone[name])
            await load.round(0.3, IN_FLIGHT, busy[name])

    print_header(f"Turns as {database} grows", ["Stored at the start"], [*loads, "Ratio"])
    ratios = []
    for label, (few, many) in {
        "Alone, history not cached, median ms": [each.median_ms for each in cold.values()],
        "Alone, median ms": [each.median_ms for each in alone.values()],
        f"{IN_FLIGHT} in flight, median ms": [each.median_ms for each in busy.values()],
        f"{IN_FLIGHT} in flight, CPU-ms each": [each.cpu_ms for each in busy.values()],
    }.items():
        ratios.append(many / few)
        print_row(label, few, many, many / few)
    run.target(f"a turn is at most 20% slower on the large {database} store", max(ratios) <= 1.2)


async def _fill(world: World, messages: int) -> None:
    """The chats that will be written to are long, and hold half. The rest are short."""
    long = max(messages // 2 // CHATS, _SHORT)
    lengths = [long] * CHATS + [_SHORT] * ((messages - long * CHATS) // _SHORT)
    chats = [*enumerate(lengths, 1)]
    groups = [*batched(chats[:CHATS], 5, strict=False), *batched(chats[CHATS:], 2500, strict=False)]
    async with world.store() as store:
        for group in groups:
            reads = [(ConversationRow, world.platforms[0].conversation(n)) for n, _ in group]
            await store.write(partial(_add_turns, world, group), reads)
    if world.database_url.startswith("postgresql"):
        # Autovacuum would otherwise catch up with the new rows during the measurement.
        async with await AsyncConnection.connect(world.database_url, autocommit=True) as connection:
            await connection.execute("VACUUM ANALYZE")


async def _add_turns(
    world: World, chats: tuple[tuple[int, int], ...], transaction: Transaction
) -> None:
    """The rows that answered turns leave behind."""
    histories, [platform] = Histories(_SHORT), world.platforms
    for chat, length in chats:
        row = (await Conversation.open(transaction, platform.conversation(chat))).row
        sender = Person(platform.person_id(name := f"person{chat}"), name)
        person, text = f"{platform.name}:{sender.id}", texts.prose(world.random, texts.SMALL)
        exchange = Message("user", text, sender), Message("assistant", text, agent="simple")
        histories.append(transaction, row, [(person, said) for said in exchange] * (length // 2))
        for row.last_seq in range(1, length // 2 + 1):
            turn = TurnRow(row.key, row.last_seq, new_id(), person, transaction.now, agent="simple")
            transaction.put(turn)
            transaction.put(Receipt(f"{row.key}:{row.last_seq}:earlier", transaction.now))
