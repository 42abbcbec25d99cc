from ops import ops, restarts

from turnpost.testing import Answer


async def test_an_approval_outlives_a_crash(harness):
    async with harness(ops) as bot:
        bot.model.will_say(Answer(calls=[("restart", {"name": "web"})]), "web is back.")
        assert "Approval needed" in await bot.ask("restart web")
        await bot.crash()
        assert (await bot.ask("yes"), restarts["web"]) == ("web is back.", 1)
