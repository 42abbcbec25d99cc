"""Real processes, killed, stopped and starved of disk."""

import asyncio
import random
import resource
from contextlib import suppress
from itertools import count, groupby
from signal import SIGKILL, SIGTERM

import pytest

from turnpost.http import NetworkError
from turnpost.store.steps import LAST_ATTEMPT
from turnpost.testing import Answer


@pytest.fixture
def effects(tmp_path):
    (path := tmp_path / "effects").touch()
    return lambda: path.read_text().split()


def restart_as_told(seen):
    if seen.messages[-1].role == "tool":
        return seen.last
    return Answer(calls=[("restart", {"name": seen.last})])


async def lives_through(bot, process, webhook):
    """Whether the process finishes all the work before it ends."""
    try:
        await bot.deliver(webhook)
    except NetworkError:
        return False
    idle = asyncio.create_task(bot.idle())
    while not idle.done() and process.alive():
        await asyncio.wait([idle], timeout=0.005)
    idle.cancel()
    return process.alive()


@pytest.mark.parametrize("after", [False, True], ids=["before", "after"])
async def test_killed_at_any_commit_a_tool_never_runs_twice(
    harness, real_process, ops, restarted, effects, after
):
    endings = set()
    async with harness(ops) as bot:
        bot.model.script = restart_as_told
        for number in count(1):
            chat, name = bot.platform.conversation(number), f"service{number}"
            await bot.ask(name, chat)
            yes = bot.platform.message("yes", chat)
            async with real_process(bot, number=number, after=after) as process:
                survived = await lives_through(bot, process, yes)
            await bot.start()
            await bot.reply_to(yes)  # as the platform would, had it heard no answer

            request, ending = bot.platform.posts_in(chat)
            runs = [*effects(), *restarted].count(name)
            assert "Approved" in request.text
            if ending.text == f"{name} is up":
                assert runs == 1
            else:
                assert "its outcome is unknown" in ending.text
                assert runs <= 1
            endings.add(ending.text == f"{name} is up")
            if survived:
                break
    assert endings == {True, False}


async def test_a_turn_that_crashes_the_process_is_given_up_alone(harness, real_process, effects):
    def script(seen):
        """The poison strikes while the innocent turn runs, as long as they may run together."""
        if attempt == LAST_ATTEMPT:
            return "fine"
        return Answer("fine", wait=both if seen.last == "poison" else asyncio.Event())

    both = asyncio.Event()
    async with harness() as bot:
        bot.model.script = script
        innocent, guilty = bot.platform.conversation(1), bot.platform.conversation(2)
        for attempt in range(1, LAST_ATTEMPT + 1):
            bot.model.prompts.clear()
            both.clear()
            async with real_process(bot) as process:
                if attempt == 1:
                    await bot.send("poison", guilty)
                    await bot.send("innocent", innocent)
                if attempt < LAST_ATTEMPT:
                    await bot.model.until(lambda: len(bot.model.prompts) == 2)
                    both.set()
                assert await process.ended() == -SIGKILL
        async with real_process(bot):
            await bot.send("next", guilty)
            await bot.idle()
    assert effects() == ["poison"] * LAST_ATTEMPT
    assert [post.text for post in bot.platform.posts_in(innocent)] == ["fine"]
    assert [post.text[:5] for post in bot.platform.posts_in(guilty)] == ["Sorry", "fine"]


async def test_a_full_disk_answers_503_and_recovers_by_itself(harness, real_process):
    unlimited = resource.getrlimit(resource.RLIMIT_FSIZE)
    async with harness() as bot, real_process(bot) as process:
        bot.model.will_say(Answer("in flight", wait=(slow := asyncio.Event())))
        await bot.send("before")
        await bot.model.until(lambda: bot.model.prompts)
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (1, unlimited[1]))
        slow.set()
        webhook = bot.platform.message("during")
        assert await bot.deliver(webhook) == 503
        sent = await bot.request("/api/send", {"to": bot.platform.conversation(), "text": "hi"})
        assert sent.status == 503
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, unlimited)
        assert await bot.reply_to(webhook) == "in flight\nYou said: during"
        assert (await bot.request("/readyz")).status == 200


async def test_sigterm_finishes_the_running_turn_and_keeps_the_queue(harness, real_process):
    async with harness() as bot:
        bot.model.will_say(Answer("finished", wait=(slow := asyncio.Event())))
        async with real_process(bot) as process:
            await bot.send("running")
            await bot.send("queued")
            process.signal(SIGTERM)
            with suppress(NetworkError):
                while await bot.request("/healthz"):
                    pass
            slow.set()
            assert await process.ended() == 0
        assert bot.platform.posts[0].text == "finished"
        await bot.start()
        await bot.idle()
    assert [prompt.last for prompt in bot.model.prompts] == ["running", "queued"]


async def test_shutdowns_cost_a_turn_no_attempt(harness):
    async with harness() as bot:
        bot.model.will_say(*[Answer(wait=asyncio.Event())] * LAST_ATTEMPT)
        await bot.send("patient")
        for asked in range(LAST_ATTEMPT):
            await bot.model.until(lambda asked=asked: len(bot.model.prompts) > asked)
            bot.gateway.dispatcher.grace_seconds = 0
            await bot.stop()
            await bot.start()
        await bot.idle()
    assert [post.text for post in bot.platform.posts] == ["You said: patient"]


async def test_any_mix_of_faults_and_crashes_loses_nothing_and_keeps_order(harness, platform):
    chance = random.Random(platform)
    async with harness(platform=platform) as bot:
        fake = bot.platform
        fake.retry_after = 0
        bot.model.script = lambda seen: seen.last.rpartition("[ana]: ")[2]
        sent = {fake.conversation(number): [] for number in range(1, 4)}
        webhooks = []
        # More crashes could rightly have a turn given up.
        crashes = chance.sample(range(40), LAST_ATTEMPT - 1)
        for number in range(40):
            chat = chance.choice(list(sent))
            sent[chat].append(f"m{number}")
            webhooks.append(fake.message(f"m{number}", chat))
            assert await bot.deliver(webhooks[-1]) == 200
            match chance.choice(["error", "lost answer", "throttle", "model", "repeat", "", ""]):
                case "repeat":
                    assert await bot.deliver(chance.choice(webhooks)) == 200
                case "model" if number % 2:
                    bot.model.will_say(Answer(status=500))
                case "error" | "lost answer" | "throttle" as fault if number % 2:
                    fake.faults.append(fault)
            if number in crashes:
                await bot.crash()
        await bot.idle()
    for chat, words in sent.items():
        posts = [post.text for post in fake.posts_in(chat)]
        if platform == "telegram":  # which cannot be asked what it has
            posts = [text for text, _ in groupby(posts)]
        assert " ".join(posts).split() == words
