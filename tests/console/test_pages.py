"""What the pages say about real turns, and how they page through many."""

import re
import time

from turnpost import Agent, tool
from turnpost.console import overview, turns
from turnpost.messages import Message
from turnpost.store.meters import DAY
from turnpost.store.rows import ConversationRow, HistoryRow, IgnoredRow, TurnRow, UsageRow
from turnpost.store.transaction import to_json
from turnpost.testing.model import Answer


@tool(description="Restart a service", requires_approval=True)
def restart(name: str) -> str:
    return "restarted"


async def walk(visit, bot, path, pattern, label="Older"):
    """What matches on each page, following the link to the next."""
    pages = []
    while path:
        page = await visit(bot, path)
        pages.append(re.findall(pattern, page.text))
        path = page.link(label)
    return pages


async def test_an_approval_is_shown_until_it_is_answered(harness, visit, database_url):
    ops = Agent(name="ops", tools=[restart])
    async with harness(ops, config={"database_url": database_url}) as bot:
        key, ana = bot.platform.conversation(shared=True), bot.platform.person_id("ana")
        bot.model.will_say(Answer(calls=[("restart", {"name": "billing"})]), "It is back.")
        await bot.ask("restart billing", key)
        waiting = (await visit(bot, "/console/approvals")).text
        assert 'ops wants to run restart just now {"name":"billing"}' in waiting
        assert "Waiting approvals 1" in (await visit(bot, "/")).text

        assert "It is back." in await bot.ask(re.search(r"yes \w{6}", waiting)[0], key)
        assert "No approval is waiting" in (await visit(bot, "/console/approvals")).text
        listed = await visit(bot, "/console/conversations")
        assert "It is back." in listed.text
        shown = (await visit(bot, listed.link(key))).text
    assert re.search(r"restart billing .* It is back\.", shown)
    assert re.search(r"Gate \w.* Agent ops Routing \w.* Cost [1-9]\d* tokens in", shown)
    assert f'restart done approved by slack:{ana} {{"name":"billing"}}' in shown


async def test_a_reference_id_leads_to_the_error(harness, visit):
    async with harness() as bot:
        bot.model.will_say(Answer("no such model", status=404))
        apology = await bot.ask("hello")
        found = await visit(bot, f"/console/find?q={apology}")
        path, _, ref = found.headers["Location"].partition("#")
        page = await visit(bot, path)
        assert ref in apology
        assert f'id="{ref}"' in page.html
        assert re.search("Error .*404", page.text)
        assert (await visit(bot, "/console/find?q=0123456789ab")).status == 404
        by_key = await visit(bot, "/console/find?q=slack")
        assert by_key.headers["Location"] == "/console/conversations?q=slack"


async def test_ignored_events_come_with_their_reason(harness, visit):
    async with harness() as bot:
        eve = bot.platform.person_id("eve")
        await bot.stop()
        bot.config["slack"] = {"deny": [eve]}
        await bot.start()
        key = bot.platform.conversation(shared=True)
        await bot.ask("what is the time?", key)
        await bot.ask("thanks", key, mention=False)
        await bot.ask("let me in", key, sender="eve")
        [(reason,)] = await bot.gateway.store.read(
            TurnRow.table.select()
            .with_only_columns(TurnRow.table.c.gate)
            .filter_by(outcome="silent")
        )
        text = (await visit(bot, "/console/ignored")).text
    assert f"slack:{eve} {key} denied" in text
    assert f"silent {reason}" in text
    assert "let me in" not in text


async def test_a_failed_part_is_sent_again_once(harness, visit, platform):
    async with harness(platform=platform) as bot:
        bot.platform.faults.append("refuse")
        bot.model.will_say("The **whole** answer")
        assert await bot.ask("hello") == ""
        page = await visit(bot, "/console/parts")
        assert "The <strong>whole</strong> answer" in page.html
        for retried in ("yes", "no"):
            answer = await visit(bot, "/console/parts", {"part": page.value("part")})
            assert answer.headers["Location"].endswith(retried)
        await bot.idle()
        assert "No part has failed" in (await visit(bot, "/console/parts")).text
    assert ["whole" in post.text for post in bot.platform.posts] == [True]


async def test_paging_shows_each_row_once(harness, visit, put, database_url, monkeypatch):
    monkeypatch.setattr(turns, "SCANNED", 25)
    monkeypatch.setattr(turns, "_LOOK_UP_SCANS", 2)
    now, numbers = time.time(), range(70)
    rows = [ConversationRow("x:long", 0, 0, messages=len(numbers))]
    for n in numbers:
        at, key, ref = now - 100 + n // 7, f"x:c{n:02}", f"{n:012}"  # a commit's rows share a time
        rows += [
            ConversationRow(key, 0, at),
            IgnoredRow(key, "x:eve", "denied", at),
            TurnRow("x:long", n, ref, "x:ana", at, "answered" if n % 9 else "failed", reason=key),
            HistoryRow("x:long", n, "x:ana", at, to_json(Message("user", f"m{n:02}"))),
        ]
    async with harness(config={"database_url": database_url}) as bot:
        await put(bot, rows)
        for path, wanted in {
            "conversations": numbers,
            "conversations?q=X:C": numbers,
            "conversations?q=%25": [],
            "conversations?q=%00c69": [69],
            "turns": numbers,
            "turns?outcome=failed": numbers[::9],
            "ignored": numbers,
        }.items():
            pages = await walk(visit, bot, f"/console/{path}", r"x:c(\d\d)")
            assert [int(n) for page in pages for n in page] == list(reversed(wanted))
            assert max(map(len, pages)) <= 30

        long = "/console/conversation?key=x:long"
        for label, pattern in (("Earlier messages", r"m(\d\d)"), ("Earlier turns", r"x:c(\d\d)")):
            pages = await walk(visit, bot, long, pattern, label)
            assert [int(n) for page in reversed(pages) for n in page] == list(numbers)

        not_yet = await visit(bot, f"/console/find?q={0:012}")
        found = await visit(bot, not_yet.link("Look through older turns"))
        assert "m00" in (await visit(bot, found.headers["Location"])).text


async def test_the_charts_have_the_right_figures(harness, visit, put, database_url, monkeypatch):
    start = (time.time() // DAY - 2) * DAY
    day = time.strftime("%b %d", time.gmtime(start))
    rows = [
        *(TurnRow("x:1", n, "", "", start + n, seconds=n) for n in range(1, 21)),
        *(TurnRow("x:2", n, "", "", start + n, "failed", seconds=600) for n in range(1, 21)),
        TurnRow("x:3", 1, "", "", start - 40 * DAY),
        UsageRow(time.strftime("%Y-%m-%d *", time.gmtime(start)), 12_345),
        UsageRow(time.strftime("%Y-%m-%d x:ana", time.gmtime(start)), 345),
    ]
    async with harness(config={"database_url": database_url}) as bot:
        await put(bot, rows)
        exact = (await visit(bot, "/?period=month")).text
        monkeypatch.setattr(overview, "SAMPLED", 10)
        estimated = (await visit(bot, "/?period=month")).text
    for figures in ("30 days 40 20 failed", f"{day} 40 20", f"{day} 19 s 10 s", f"{day} 12,345"):
        assert figures in exact
    assert "estimated" not in exact
    assert "30 days 40 about 20 failed" in estimated
