"""Parts reach the platform once and in order, whatever it does."""

import asyncio
import time
from unittest.mock import AsyncMock

from turnpost import delivery
from turnpost.adapters.slack.adapter import Slack
from turnpost.contracts.adapter import Rate, Refused
from turnpost.store.parts import all_failed_parts, retry_part
from turnpost.testing import Answer

LONG = "\n\n".join(f"w{number} " + "x" * 3000 for number in range(30))


def texts(bot):
    return [post.text.split()[-1] for post in bot.platform.posts]


async def test_a_part_in_doubt_is_looked_up_where_that_is_possible(harness, platform):
    async with harness(platform=platform) as bot:
        bot.platform.faults += ["error", "error", None, "lost answer"]
        await bot.ask("refused")
        await bot.ask("unheard")
        bot.platform.faults.append("stall")
        await bot.send("crashed")
        await bot.platform.until(lambda: "crashed" in texts(bot))
        await bot.crash()
        await bot.idle()
    copies = 2 if platform == "telegram" else 1
    assert texts(bot) == ["refused", *["unheard"] * copies, *["crashed"] * copies]


async def test_refused_formatting_still_brings_the_words_in_order(harness, platform):
    async with harness(platform=platform) as bot:
        bot.platform.faults.append("formatting")
        bot.model.will_say(f"**bold** start\n\n{LONG}")
        words = [word for word in (await bot.ask("go")).split() if word[0] in "ws"]
    assert words == ["start", *(f"w{number}" for number in range(30))]


async def test_refused_formatting_keeps_the_buttons(
    harness, chat_platform, database_url, ops, restarted
):
    async with harness(ops, platform=chat_platform, config={"database_url": database_url}) as bot:
        bot.platform.faults += ["error", "formatting"]
        bot.model.will_say(Answer(calls=[("restart", {"name": "é🙂"})]))
        assert "é🙂" in await bot.ask("go")
        post = bot.platform.posts[-1]
        await bot.reply_to(bot.platform.press(post, post.buttons[0]))
    assert restarted == ["é🙂"]


async def test_a_failed_part_blocks_nothing_and_can_be_sent_again(harness, database_url):
    async with harness(config={"database_url": database_url}) as bot:
        bot.platform.faults.append("refuse")
        bot.model.will_say(LONG)
        reply = await bot.ask("go")
        assert "w0" not in reply
        assert "w29" in reply
        assert await bot.ask("next") == "You said: next"
        [part] = all_failed_parts((store := bot.gateway.store).database)
        assert "archived" in part.error
        await store.write(lambda transaction: retry_part(transaction, part.id))
        await bot.ask("last")
    assert bot.platform.posts[-2].text.startswith("w0")


async def test_after_an_outage_everything_drains_in_order(harness, platform):
    async with harness(platform=platform) as bot:
        bot.platform.faults += ["error"] * 100_000
        room = bot.platform.conversation(shared=True)
        for number in range(6):
            await bot.send(str(number), room, sender=f"person{number}")
        await bot.platform.until(lambda: bot.platform.tries > 4)
        await bot.crash()
        bot.platform.faults.clear()
        await bot.idle()
    assert texts(bot) == list("012345")


async def test_a_part_that_never_goes_fails_in_the_end(harness, monkeypatch):
    monkeypatch.setattr(delivery, "PATIENCE_SECONDS", 0)
    async with harness() as bot:
        bot.platform.faults.append("error")
        assert not await bot.ask("hopeless")
        assert await bot.ask("next") == "You said: next"


async def test_a_throttled_chat_delays_no_other_and_waits_across_a_restart(
    harness, chat_platform, sql, eventually
):
    async with harness(platform=chat_platform, config={"delivery": {"pace": True}}) as bot:
        bot.platform.retry_after = 3600
        bot.platform.faults.append("throttle")
        await bot.send("held")
        await eventually(lambda: sql("SELECT 1 FROM outbox WHERE error != ''"))
        await bot.crash()
        await bot.send("free", bot.platform.conversation(2))
        await bot.platform.until(lambda: bot.platform.posts)
    assert texts(bot) == ["free"]
    assert bot.platform.tries == 2


async def test_conversations_that_share_a_rate_are_paced_together(harness, monkeypatch):
    monkeypatch.setattr(Slack, "rates", lambda *_: [Rate("all", 2, 0.1)])
    async with harness(config={"delivery": {"pace": True}}) as bot:
        began = time.time()
        await asyncio.gather(*(bot.send("hi", bot.platform.conversation(n)) for n in range(8)))
        await bot.idle()
    assert len(bot.platform.posts) == 8
    for position, post in enumerate(bot.platform.posts):
        assert float(post.id) >= began + position // 2 * 0.1


async def test_a_refused_look_up_is_counted_and_the_part_sent_again(harness, monkeypatch):
    monkeypatch.setattr(Slack, "find", AsyncMock(side_effect=Refused("missing_scope")))
    async with harness() as bot:
        bot.platform.faults.append("lost answer")
        await bot.ask("unheard")
        assert b'error="LookUpRefused"' in (await bot.request("/metrics")).body
    assert texts(bot) == ["unheard"] * 2


async def test_a_stored_part_that_cannot_be_read_blocks_nothing(harness, sql):
    async with harness() as bot:
        bot.platform.faults += ["error"] * 100_000
        await bot.send("damaged")
        await bot.platform.until(lambda: bot.platform.tries)
        await bot.stop()
        bot.platform.faults.clear()
        sql("UPDATE outbox SET content = '{'")
        await bot.start()
        assert await bot.ask("next") == "You said: next"
