"""Two gateways on one PostgreSQL behave as one."""

import asyncio
import time
from unittest.mock import AsyncMock

import sqlalchemy as sa
from cronsim import CronSim
from procrastinate.manager import JobManager

from turnpost import Agent, connections, schedules
from turnpost.adapters.slack.adapter import Slack
from turnpost.contracts.adapter import Rate
from turnpost.store import StoreError
from turnpost.store.conversation import Conversation, Kind
from turnpost.store.rows import ConversationRow
from turnpost.testing import Answer
from turnpost.testing.server import PATIENCE


async def test_order_repeats_and_approvals(harness, on_postgres, ops, restarted):
    async with harness(ops, config=on_postgres) as one, one.replica() as other:
        fake = one.platform
        for number in range(10):
            webhook = fake.message(str(number), sender=f"person{number}")
            await asyncio.gather(one.deliver(webhook), other.deliver(webhook))
        await one.idle()
        assert [post.text[-1] for post in fake.posts] == list("0123456789")
        assert len(one.model.prompts[-1].messages) == 11

        one.model.will_say(Answer(calls=[("restart", {"name": "db"})]))
        await one.ask("restart it")
        presses = [fake.press(fake.posts[-1], fake.posts[-1].buttons[0]) for _ in range(2)]
        await asyncio.gather(one.reply_to(presses[0]), other.reply_to(presses[1]))
    assert restarted == ["db"]


async def test_stop_and_clear_reach_the_other_replica(harness, on_postgres):
    class Endless(Agent):
        async def run(self, context):
            if context.event.text != "for ever":
                return f"{len(context.history)} earlier"
            try:
                started.set()
                await asyncio.Event().wait()
            finally:
                cancelled.set()

    started, cancelled = asyncio.Event(), asyncio.Event()
    async with harness(Endless(), config=on_postgres) as one:
        await one.ask("hello")
        await one.send("for ever")
        await started.wait()
        async with one.replica() as other:
            assert await other.ask("/stop") == "Stopped."
            await cancelled.wait()
            await other.ask("/clear")
        assert await one.ask("hello") == "0 earlier"


async def test_only_a_conversation_without_a_job_is_released(harness, on_postgres):
    async def assign_and_sweep(transaction):
        transaction.put(ConversationRow("slack:T1:C9", 0, 0, holder="gone"))
        conversation = await Conversation.open(transaction, event.conversation)
        conversation.enqueue(event, Kind.MESSAGE)
        await bot.gateway.dispatcher.assign(conversation)
        await bot.gateway.dispatcher.release_orphans(transaction)
        keys = ("slack:T1:C9", event.conversation)
        return [(await transaction.get(ConversationRow, key)).holder for key in keys]

    async with harness(config=on_postgres) as bot:
        event = bot.gateway.platforms["slack"].adapter.parse(bot.platform.message("hello"))
        orphan, assigned = await bot.gateway.store.write(assign_and_sweep)
        await bot.idle()
    assert orphan is None
    assert assigned is not None
    assert [post.text for post in bot.platform.posts] == ["You said: hello"]


async def test_limits_and_pacing_are_shared(harness, on_postgres, monkeypatch):
    monkeypatch.setattr(Slack, "rates", lambda *_: [Rate("all", 1, 0.1)])
    config = on_postgres | {"limits": {"turns_per_minute": 4}, "delivery": {"pace": True}}
    async with harness(config=config) as one, one.replica() as other:
        fake, began = one.platform, time.time()
        for number, bot in enumerate([one, other] * 3):
            await bot.send("hello", fake.conversation(number))
        await fake.until(lambda: len(fake.posts) == 4)
        await other.send("hello", fake.conversation(9), sender="ben")
        await fake.until(lambda: len(fake.posts) == 5)
    assert len(one.model.prompts) == 5
    assert all(float(post.id) >= began + at * 0.1 for at, post in enumerate(fake.posts))


async def test_each_tick_of_a_schedule_runs_once(harness, on_postgres, monkeypatch):
    monkeypatch.setattr(schedules, "CronSim", lambda cron, now: CronSim(f"* {cron}", now))
    every_second = {"cron": "* * * * *", "prompt": "tick", "to": "slack:T1:C1"}
    config = on_postgres | {"schedules": {"clock": every_second}}
    began = int(time.time())
    async with harness(config=config) as one, one.replica():
        await one.platform.until(lambda: len(one.platform.posts) >= 2)
        [(events,)] = await one.gateway.store.read(sa.text("SELECT count(*) FROM receipts"))
    assert 2 <= events <= time.time() - began


async def test_one_replica_polls_telegram_and_another_takes_over(harness, on_postgres, monkeypatch):
    def polls():
        return [call for method, call in fake.calls if method == "getUpdates"]

    monkeypatch.setattr(connections, "_LISTEN_AGAIN_SECONDS", 0.05)
    monkeypatch.setattr(connections, "_LEAD_SECONDS", 3600)
    config = on_postgres | {"telegram": {"webhook_secret": ""}}
    async with harness(platform="telegram", config=config) as one:
        fake = one.platform
        await fake.until(polls)
        async with one.replica() as other:
            await other.request("/api/send", {"to": fake.conversation(), "text": "up"})
            await other.idle()
            assert len(polls()) == 1
            await one.stop()
            fake.push(fake.message("anybody?"))
            await fake.until(lambda: len(fake.posts) == 2)


async def test_nothing_is_lost_when_the_database_restarts(harness, on_postgres, postgres_server):
    async with harness(config=on_postgres) as one, one.replica() as other:
        one.model.will_say(Answer("in flight", wait=(slow := asyncio.Event())))
        await one.send("before")
        await one.model.until(lambda: one.model.prompts)
        webhook = one.platform.message("during")
        await asyncio.to_thread(postgres_server.stop)
        try:
            slow.set()
            assert await other.deliver(webhook) == 503
            assert (await other.request("/readyz")).status == 503
        finally:
            await asyncio.to_thread(postgres_server.start)
        await other.reply_to(webhook)
        assert await one.ask("after") == "You said: after"
    assert [post.text.split()[-1] for post in one.platform.posts] in (
        ["flight", "during", "after"],
        ["before", "during", "after"],  # the other replica took the turn over
    )


async def test_a_turn_outlasts_a_restart_of_the_database(harness, on_postgres, postgres_server):
    async with harness(config=on_postgres) as bot:
        bot.model.will_say(Answer("once", wait=(slow := asyncio.Event())))
        await bot.send("hello")
        await bot.model.until(lambda: bot.model.prompts)
        await asyncio.to_thread(postgres_server.stop)
        await asyncio.to_thread(postgres_server.start)
        # procrastinate gives up its worker, and the job of this turn with it.
        successor = sa.text("SELECT id FROM procrastinate_workers WHERE id > 1")
        async with asyncio.timeout(PATIENCE):
            while not await bot.gateway.store.read(successor):  # noqa: ASYNC110
                await asyncio.sleep(0.05)
        slow.set()
        await bot.idle()
    assert [post.text for post in bot.platform.posts] == ["once"]


async def test_a_late_heartbeat_costs_a_lone_replica_no_turn(harness, on_postgres):
    async def sql(statement):
        return await bot.gateway.store.write(lambda each: each.database.execute(statement, ()))

    async with harness(config=on_postgres) as bot:
        bot.model.will_say(Answer("once", wait=(slow := asyncio.Event())))
        await bot.send("hello")
        await bot.model.until(lambda: bot.model.prompts)
        while len(bot.model.prompts) == 1 and await sql("SELECT id FROM procrastinate_jobs"):
            await sql("UPDATE procrastinate_workers SET last_heartbeat = 'epoch'")
            await asyncio.sleep(0.01)
        await bot.gateway.store.write(bot.gateway.dispatcher.release_orphans)
        slow.set()
        await bot.idle()
    assert [post.text for post in bot.platform.posts] == ["once"]


async def test_a_reply_goes_out_though_its_commit_and_its_job_were_left_in_doubt(
    harness, on_postgres, monkeypatch
):
    async def commit_unanswered():
        has_reply = await database.execute("SELECT 1 FROM outbox", ())
        await commit()
        if has_reply:
            database.commit = commit
            raise StoreError("the connection was lost")

    monkeypatch.setattr(JobManager, "finish_job", AsyncMock())
    async with harness(config=on_postgres) as bot:
        database = bot.gateway.store.database
        commit, database.commit = database.commit, commit_unanswered
        assert await bot.ask("hello") == "You said: hello"
