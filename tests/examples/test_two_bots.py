"""Each bot has its own fake Slack, so the test shows each what the other sees in the thread."""

import json

THREAD = {"type": "message", "channel": "C1", "thread_ts": "1700000000.000001"}


def specialist(topic, advice):
    def script(prompt):
        if prompt.model != "router":
            return advice
        fits = topic in prompt.last.rpartition("[ana]:")[2]
        return json.dumps({"should_respond": fits, "reasoning": f"it knows about {topic}"})

    return script


async def test_each_bot_answers_its_own_subject_and_never_the_other_bot(example):
    async with example("two_bots/database") as dbbot, example("two_bots/network") as netbot:
        dbbot.model.script = specialist("query", "Add an index. Is DNS slow too?")
        netbot.model.script = specialist("certificate", "Renew it.")
        thread = dbbot.platform.conversation(shared=True)

        async def write(text):
            replies = [await bot.ask(text, thread, mention=False) for bot in (dbbot, netbot)]
            for reply, other in zip(replies, (netbot, dbbot), strict=True):
                if reply:
                    post = THREAD | {"user": "UOTHER", "bot_id": "BOTHER", "text": reply}
                    await other.deliver(other.platform.event(post))
                    await other.idle()
            return replies

        assert await write("why is this query slow?") == ["Add an index. Is DNS slow too?", ""]
        assert await write("does anyone know why the certificate expired?") == ["", "Renew it."]
        assert await write("thanks!") == ["", ""]

    assert [len(bot.platform.posts) for bot in (dbbot, netbot)] == [1, 1]
    answered = next(prompt for prompt in netbot.model.prompts if prompt.model == "answer")
    assert "post by another bot" in answered.text
    assert "Add an index." in answered.text
