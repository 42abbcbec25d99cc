"""Fills a store through real use. Run it to keep a fixture of the current schema revision."""

import asyncio
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

from turnpost import Agent, tool
from turnpost.store import StoreError
from turnpost.store.schema import REVISION
from turnpost.testing import Harness
from turnpost.testing.model import Answer

FIXTURES = Path(__file__).parent / "revisions"
LASTING = {"bot": {"retention_days": 0}, "approvals": {"expires_minutes": 100 * 365 * 24 * 60}}


def ops_agent():
    """An agent whose tool needs approval, and the list of what that tool has restarted."""
    restarted = []

    @tool(description="Restart a deployment", requires_approval=True)
    async def restart(name: str) -> str:
        restarted.append(name)
        return "restarted"

    return Agent(name="ops", tools=[restart]), restarted


async def ask_for_restart(bot, name, conversation=None, **how):
    bot.model.will_say(Answer(calls=[("restart", {"name": name})]))
    assert "Approval needed" in await bot.ask(f"restart {name}", conversation, **how)


async def leave_unfinished_work(bot):
    """History, a waiting approval, a queued event and an unsent part; then stop as if killed."""
    chat = bot.platform.conversation
    await bot.ask("I am Ana, from Zürich", chat(1))
    await ask_for_restart(bot, "billing", chat(2))
    bot.model.will_say(Answer(wait=asyncio.Event()))
    await bot.send("still queued", chat(3))
    await bot.model.until(lambda: bot.model.prompts[-1].last.endswith("still queued"))
    bot.model.will_say("Not yet sent.")
    bot.platform.faults += ["error"] * 100
    await bot.send("say something", chat(4))
    await bot.platform.until(lambda: len(bot.platform.faults) < 100)
    bot.gateway.dispatcher.grace_seconds = 0
    with patch.object(bot.gateway.store.database, "commit", side_effect=StoreError):
        await bot.stop()
    bot.platform.faults.clear()


async def check_that_it_resumes(bot, restarted):
    chat = bot.platform.conversation
    await bot.idle()
    [answer], [part] = bot.platform.posts_in(chat(3)), bot.platform.posts_in(chat(4))
    assert answer.text.endswith("still queued")
    assert part.text == "Not yet sent."
    assert not restarted
    await bot.ask("yes", chat(2))
    assert restarted == ["billing"]
    await bot.ask("who am I?", chat(1))
    assert "I am Ana, from Zürich" in bot.model.prompts[-1].text


async def dump_of_real_use():
    with tempfile.TemporaryDirectory() as folder:
        async with Harness(ops_agent()[0], folder=Path(folder), config=LASTING) as bot:
            await leave_unfinished_work(bot)
        with closing(sqlite3.connect(f"{folder}/turnpost.db")) as connection:
            return "\n".join(connection.iterdump()) + "\n"


if __name__ == "__main__":
    with (FIXTURES / f"{REVISION}.sql").open("x", encoding="utf-8") as fixture:
        fixture.write(asyncio.run(dump_of_real_use()))
