"""`retention_days` takes old text, and spares the audit trail and unfinished work."""

import asyncio
import time
from unittest.mock import patch

from store.filling import (
    LASTING,
    ask_for_restart,
    check_that_it_resumes,
    leave_unfinished_work,
    ops_agent,
)
from store.rummage import connected, contents, holds

from turnpost.store import upkeep
from turnpost.store.meters import DAY
from turnpost.store.rows import HistoryRow, Receipt
from turnpost.store.sql import metadata
from turnpost.testing.model import Answer


def age(url, days):
    with connected(url) as connection:
        for table in metadata.tables.values():
            for column in (each for each in table.c if each.name in ("at", "active_at")):
                connection.execute(table.update().values({column: column - days * DAY}))


async def test_old_text_goes_from_store_and_cache(harness, database_url):
    agent, _ = ops_agent()
    async with harness(agent, config={"database_url": database_url}) as bot:
        chat, store = bot.platform.conversation, bot.gateway.store
        await bot.ask("bygone words", chat(1))
        bot.platform.faults.append("refuse")
        await bot.ask("bygone part", chat(2))
        bot.model.will_say(Answer("no", status=400))
        assert "/retry" in await bot.ask("bygone failure", chat(3))
        await ask_for_restart(bot, "billing", chat(4))
        await bot.ask("yes", chat(4))
        await bot.ask("/clear", chat(5))
        age(database_url, 91)
        await bot.ask("recent words", chat(1))
        before = contents(database_url)

        await upkeep.enforce_retention(store, 0)
        await upkeep.enforce_retention(store, 92)
        assert holds(database_url, "bygone")
        await upkeep.enforce_retention(store, 90)

        after = contents(database_url)
        assert not holds(database_url, "bygone")
        for table in ("calls", "usage", "receipts"):
            assert after[table] == before[table] != []
        recent, cleared = after["conversations"]
        assert (recent.key, cleared) == (chat(1), before["conversations"][-1])
        assert cleared.cleared_at
        await bot.ask("and now?", chat(1))
        assert "recent words" in bot.model.prompts[-1].text
        assert "bygone" not in bot.model.prompts[-1].text
        assert await bot.ask("back again", chat(2))

        age(database_url, 30)
        await upkeep.enforce_retention(store, 90)
        assert len(contents(database_url)["receipts"]) == 3


async def test_unfinished_work_stays_however_old(harness, store_at, file_url):
    agent, restarted = ops_agent()
    async with harness(agent, config=LASTING) as bot:
        await leave_unfinished_work(bot)
        age(file_url, 1000)
        with connected(file_url) as connection:
            connection.execute(HistoryRow.table.update().values(at=time.time()))
        async with store_at(file_url) as store:
            await upkeep.enforce_retention(store, 1)
        await bot.start()
        await check_that_it_resumes(bot, restarted)


async def test_the_gateway_enforces_it_by_itself(harness, file_url):
    async with harness(config={"bot": {"retention_days": 7}}) as bot:
        await bot.ask("bygone words")
        await bot.stop()
        age(file_url, 8)
        await bot.start()
        async with asyncio.timeout(30):
            while contents(file_url)["conversations"]:  # noqa: ASYNC110
                await asyncio.sleep(0.01)
        assert not holds(file_url, "bygone")


async def test_an_approval_that_nobody_answered_expires(harness, file_url):
    agent, _ = ops_agent()
    async with harness(agent) as bot:
        await ask_for_restart(bot, "billing")
        await upkeep.expire_approvals(bot.gateway.store)
        assert contents(file_url)["calls"][0].state == "waiting"
        with connected(file_url) as connection:
            connection.exec_driver_sql("UPDATE calls SET expires_at = expires_at - 7200")
        await upkeep.expire_approvals(bot.gateway.store)
    stored = contents(file_url)
    assert (stored["calls"][0].state, stored["runs"], stored["journal"]) == ("expired", [], [])


async def test_a_backlog_goes_in_batches_with_one_checkpoint(store, database_url, monkeypatch):
    async def fill(transaction):
        for number in range(500):
            transaction.put(HistoryRow(f"slack:T:{number % 7}", number, "slack:U", 1, "{}"))
            transaction.put(Receipt(str(number), 1))

    await store.write(fill)
    monkeypatch.setattr(upkeep, "_SCANNED", 200)
    with patch.object(store.database, "scrub", wraps=store.database.scrub) as scrub:
        await upkeep.enforce_retention(store, 90)
    assert scrub.call_count == 1
    assert not any(contents(database_url).values())


async def test_a_message_that_took_an_old_ones_position_stays(harness, file_url):
    async with harness() as bot:
        store, read = bot.gateway.store, bot.gateway.store.read
        await bot.ask("bygone words")
        age(file_url, 91)

        async def clear_after_the_scan(statement):
            if (found := await read(statement)) and "position" in found[0]._fields:
                store.read = read
                await bot.ask("/clear")
                await bot.ask("recent words")
            return found

        store.read = clear_after_the_scan
        await upkeep.enforce_retention(store, 90)
        assert holds(file_url, "recent words")
