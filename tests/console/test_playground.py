import re

from turnpost import Agent
from turnpost.testing.model import Answer

PATH = "/console/playground"


async def test_a_long_reply_is_split_as_each_platform_would(harness, visit):
    markdown = "\r\n\r\n".join(f"**Step {n}** {'word ' * 200}" for n in range(10))
    async with harness() as bot:
        page = await visit(bot, PATH, {"markdown": markdown})
        too_long = await visit(bot, PATH, {"markdown": "x" * 100_001})
        empty = await visit(bot, PATH, {"markdown": " "})
    assert re.search("GitHub 1 part .* Slack .* Telegram 3 parts", page.text)
    assert page.html.count("<strong>Step 9</strong>") == 3
    assert (too_long.status, "100,000 characters" in too_long.text) == (400, True)
    assert empty.text.count("Nothing to post") == 3
    assert not bot.platform.posts


async def test_the_chosen_agent_answers(harness, visit):
    agents = Agent(name="ops", priority=1), Agent(name="poet", system_prompt="Rhyme.")
    async with harness(*agents) as bot:
        bot.model.will_say("_Roses_ are red", Answer("no such model", status=404))
        page = await visit(bot, PATH, {"prompt": "a verse", "agent": "poet"})
        failed = await visit(bot, PATH, {"prompt": "another", "agent": "poet"})
        unknown = await visit(bot, PATH, {"prompt": "a verse", "agent": "cook"})
        stored = await visit(bot, "/console/conversation?key=api:chat")
    assert "Rhyme." in bot.model.prompts[0].system
    assert "Agent poet" in page.text
    assert page.html.count("<em>Roses</em>") == 3
    assert re.search("Error .*404", failed.text)
    assert "one of: ops, poet" in unknown.text
    assert stored.text.count("Agent poet") == 2
