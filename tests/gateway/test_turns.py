"""From webhook to post."""


async def test_history_reaches_the_model(harness, platform, database_url):
    async with harness(platform=platform, config={"database_url": database_url}) as bot:
        bot.model.will_say("Hello, Ana.", "You are Ana.")
        assert await bot.ask("I am Ana") == "Hello, Ana."
        await bot.crash()
        assert await bot.ask("who am I?") == "You are Ana."
    first, reply, second = bot.model.prompts[-1].messages
    assert (first.role, reply.role, second.role) == ("user", "assistant", "user")
    assert first.text.endswith("I am Ana")
    assert reply.text == "Hello, Ana."
