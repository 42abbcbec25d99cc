"""The examples that are one bot each."""

import os
import subprocess
import sys
from pathlib import Path

from turnpost.testing import Answer


async def test_oncall_gets_the_runbook_and_leaves_other_talk_alone(example):
    async with example("oncall") as bot:
        await bot.ask("how do I fail over the database?")
        await bot.ask("hello", bot.platform.conversation(2))
    incident, greeting = bot.model.prompts
    assert "database.md › Database › Fail over when the primary is down" in incident.last
    assert "pg_ctl promote" in incident.last
    assert "engineer on call" not in greeting.system


async def test_triage_shows_the_model_only_the_tally(example):
    log = b"INFO started\nERROR: job 7 timed out\nERROR disk full\nERROR: job 12 timed out\n"
    async with example("triage") as bot:
        assert "no ERROR lines" in await bot.ask("triage")
        bot.model.will_say("Start with the time-outs.")
        reply = await bot.reply_to(bot.platform.upload("app.log", log, "text/plain", "triage this"))
    assert [prompt.last for prompt in bot.model.prompts] == ["- 2× job N timed out\n- 1× disk full"]
    assert "1× disk full" in reply
    assert reply.endswith("Start with the time-outs.")


async def test_ops_looks_without_approval_and_restarts_nothing_when_denied(example):
    async with example("ops") as bot:
        bot.model.will_say(Answer(calls=[("restart", {"name": "web"})]))
        await bot.ask("restart web")
        assert "did not run" in await bot.ask("no")
        bot.model.will_say(Answer(calls=[("deployments", {})]))
        assert '"web":0' in await bot.ask("what is running?")


def test_the_ops_test_passes_as_a_user_would_run_it(examples):
    pytest = [sys.executable, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider"]
    run = subprocess.run(pytest, cwd=examples / "ops", capture_output=True, text=True)
    assert run.returncode == 0, run.stdout


async def test_books_reads_at_once_and_refunds_after_approval(example, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    invoice = {"number": "INV-7"}
    async with example("books") as bot:
        bot.model.will_say(
            Answer(calls=[("books__find_invoice", invoice)]),
            Answer(calls=[("books__refund", invoice)]),
        )
        assert "wants to run books__refund" in await bot.ask("refund INV-7")
        assert "120" in bot.model.prompts[-1].last
        assert "refunded 120 euros" in await bot.ask("yes")


async def test_another_framework_gets_the_history_and_the_credentials(example):
    async with example("pydantic_agent") as bot:
        bot.model.will_say("Where to?", Answer(calls=[("delivery_days", {"country": "DE"})]))
        assert await bot.ask("when will my parcel come?") == "Where to?"
        assert await bot.ask("Germany") == "You said: 2"
    asked = bot.model.prompts[1]
    assert (asked.model, asked.tools) == ("answer", ["delivery_days"])
    assert [said.text for said in asked.messages] == [
        "when will my parcel come?",
        "Where to?",
        "Germany",
    ]
