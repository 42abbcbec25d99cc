async def test_failed_parts_are_listed_and_sent_again_in_order(harness, operator, database_url):
    async with harness(config={"database_url": operator.use(database_url)}) as bot:
        assert await operator.run("parts") == ""
        bot.platform.faults += ["refuse"] * 3
        for word in ("one", "two", "three"):
            bot.model.will_say(word)
            assert await bot.ask("speak") == ""
        newest, *_ = failed = await operator.records("parts", "--json")
        assert len(failed) == 3
        assert "three" in str(newest["content"])
        line = (await operator.run("parts")).splitlines()[0]
        assert line.endswith(f"{newest['id']}  {bot.platform.conversation()}  {newest['error']}")

        assert "1 part " in await operator.run("parts", "--retry", newest["id"])
        assert "no failed part" in await operator.refusal("parts", "--retry", newest["id"])
        assert "2 parts" in await operator.run("parts", "--retry-all")
        await bot.idle()
        assert [post.text for post in bot.platform.posts if post.text != "three"] == ["one", "two"]
        assert len(bot.platform.posts) == 3
        assert await operator.run("parts") == ""
