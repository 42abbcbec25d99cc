"""With no model, `info` quotes the manual's best passage, so its headings must fit newcomers."""

from turnpost.agents import info

ANSWERS = {
    "What is turnpost?": "quickstart.md › Quickstart › What is turnpost?",
    "How do I add a model?": "How do I add a model?",
    "where do I put my API key?": "How do I add a model?",
    "how do I add a tool?": "Add a tool",
    "How do I connect Slack?": "How do I connect Slack?",
    "how do I connect Telegram?": "How do I connect Telegram?",
    "how do I connect GitHub?": "How do I connect GitHub?",
    "how do I get started?": "How do I install it",
    "how do I create an agent?": "my own agent?",
    "why is the bot not responding?": "Why is the bot not answering",
    "how do approvals work?": "How approvals work",
    "does it support Discord?": "Add a platform",
    "what happens if it crashes?": "What happens in a crash",
}


async def test_a_newcomer_gets_the_right_passage(harness):
    async with harness(info.agent, config={"model": {"name": "", "router_name": ""}}) as bot:
        sources = {each: (await bot.ask(each)).rpartition("Source: ")[2] for each in ANSWERS}
    assert not {each: source for each, source in sources.items() if ANSWERS[each] not in source}
