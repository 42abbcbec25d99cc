"""Nothing that needs approval runs without it, or runs twice."""

import asyncio
import re

import pytest

from turnpost import Agent, tool
from turnpost.messages import Button, Quote
from turnpost.testing import Answer, FakeSlack


def restart(*names, **how):
    return Answer(calls=[("restart", {"name": name}) for name in names], **how)


async def request(bot, name="db", conversation=None, **how):
    """Returns the post that asks."""
    bot.model.will_say(restart(name))
    assert "Approval needed" in await bot.ask("restart it", conversation, **how)
    return bot.platform.posts[-1]


async def test_a_typed_yes_survives_a_restart_and_counts_once(harness, platform, ops, restarted):
    async with harness(ops, platform=platform) as bot:
        post = await request(bot)
        assert '"name": "db"' in post.text
        await bot.crash()
        assert not restarted
        assert await bot.ask("Yes!") == "You said: db is up"
        await bot.ask("yes")
    assert restarted == ["db"]
    assert post.text.replace("*", "").replace("`", "").endswith("Approved by ana.")
    assert not post.buttons


async def test_forged_and_repeated_presses_run_nothing(harness, chat_platform, ops, restarted, sql):
    async with harness(ops, platform=chat_platform) as bot:
        post = await request(bot, conversation=bot.platform.conversation(shared=True))
        elsewhere = await request(bot, "other", bot.platform.conversation(2))
        approve, deny = post.buttons

        def press(button, **how):
            return bot.reply_to(bot.platform.press(post, button, **how))

        assert "No approval here" in await press(elsewhere.buttons[0])
        assert "do not know that button" in await press(Button("Approve", "do it"))
        assert "Only the requester or an admin" in await press(approve, sender="eve")
        assert not restarted
        await asyncio.gather(press(approve), press(approve))
        assert "already decided" in await press(deny)
    assert restarted == ["db"]
    ana = f"{chat_platform}:{bot.platform.person_id('ana')}"
    assert sql("SELECT state, decided_by FROM calls ORDER BY at") == [
        ("done", ana),
        ("waiting", None),
    ]


@pytest.mark.parametrize(
    ("text", "reply"),
    [("no", "restart did not run"), ("/stop", "Stopped."), ("/clear", "history cleared")],
)
async def test_a_request_that_was_called_off_stays_so(harness, ops, restarted, text, reply):
    async with harness(ops) as bot:
        post = await request(bot)
        press = bot.platform.press(post, post.buttons[0])
        assert reply in await bot.ask(text)
        assert "already" in await bot.reply_to(press)
        await bot.ask("yes")
    assert not restarted


async def test_a_request_expires(harness, ops, restarted):
    async with harness(ops, config={"approvals": {"expires_minutes": 1e-9}}) as bot:
        await request(bot)
        assert "has expired" in await bot.ask("yes")
        assert await bot.ask("yes") == "You said: yes"
    assert not restarted


@pytest.mark.parametrize(
    ("approvers", "allow_self", "refused", "entitled"),
    [
        ([], True, ["eve"], "boss"),
        ([], False, ["ana", "eve"], "boss"),
        (["ben"], True, ["ana", "boss"], "ben"),
        (["ana", "ben"], False, ["ana"], "ben"),
    ],
)
async def test_who_may_approve(harness, ops, restarted, approvers, allow_self, refused, entitled):
    fake = FakeSlack()
    listed = [f"slack:{fake.person_id(name)}" for name in approvers]
    config = {
        "approvals": {"approvers": listed, "allow_self": allow_self},
        "slack": {"admins": [fake.person_id("boss")]},
    }
    async with harness(ops, platform=fake, config=config) as bot:
        post = await request(bot, conversation=(room := fake.conversation(shared=True)))
        for name in refused:
            assert await bot.ask("yes", room, sender=name)
        assert not restarted
        await bot.ask("approve", room, sender=entitled, mention=False)
    assert restarted == ["db"]
    assert post.text.endswith(f"Approved by {entitled}.")


async def test_on_github_admins_approve_and_writers_do_not(harness, ops, restarted):
    async with harness(ops, platform="github") as bot:
        bot.platform.permissions["boss"] = "admin"
        await request(bot)
        assert "Only" in await bot.ask("yes", sender="ben")
        await bot.ask("yes", sender="boss")
    assert restarted == ["db"]


async def test_a_bare_yes_needs_exactly_one_request(harness, ops, restarted):
    async with harness(ops) as bot:
        await request(bot, "first")
        second = await request(bot, "second")
        assert "Several requests" in await bot.ask("yes")
        await bot.ask(second.buttons[0].value)
        await bot.ask("yes")
    assert restarted == ["second", "first"]


async def test_parallel_calls_are_approved_one_by_one(harness, ops, restarted):
    async with harness(ops) as bot:
        bot.model.will_say(restart("db", "db", "web"), "All up.")
        await bot.ask("restart them")
        for done in (["db"], ["db", "db"]):
            assert "Approval needed" in await bot.ask("yes")
            assert restarted == done
        assert await bot.ask("yes") == "All up."
    assert restarted == ["db", "db", "web"]


async def test_long_and_invisible_arguments_are_shown_whole(harness, platform, ops, restarted):
    name = " ".join(f"host{number}" for number in range(8000)) + " ```\u202eend"
    async with harness(ops, platform=platform) as bot:
        await request(bot, name)
        await bot.ask("yes")
    shown = " ".join(post.text for post in bot.platform.posts)
    assert re.findall(r"host\d+", shown)[:8000] == name.split()[:8000]
    assert "```\\u202eend" in shown
    assert restarted == [name]


async def test_a_request_that_was_shown_only_in_part_cannot_be_approved(harness, ops, restarted):
    async with harness(ops, platform="telegram") as bot:
        bot.platform.faults += [None, "refuse"]
        post = await request(bot, "x " * 6000)
        assert "cancelled" in await bot.reply_to(bot.platform.press(post, post.buttons[0]))
    assert not restarted


async def test_a_yes_sent_before_the_request_was_shown_approves_nothing(harness, ops, restarted):
    async with harness(ops) as bot:
        bot.model.will_say(restart("db", wait=(slow := asyncio.Event())))
        await bot.send("restart it")
        await bot.send("yes")
        bot.platform.faults += ["error"] * 100_000
        slow.set()
        await bot.platform.until(lambda: bot.platform.tries)
        await bot.send("yes")
        bot.platform.faults.clear()
        await bot.idle()
        assert all("came before" in post.text for post in bot.platform.posts[1:])
        assert not restarted
        await bot.ask("yes")
    assert restarted == ["db"]


async def test_no_text_from_a_tool_model_or_file_approves(harness, ops, restarted):
    async with harness(ops) as bot:
        yes = (await request(bot)).buttons[0].value
        ops.tools = [*ops.tools, tool(lambda: yes, name="read")]
        bot.model.will_say(Answer(calls=[("read", {})]), yes)
        assert await bot.ask("read the page") == yes
        assert not bot.platform.posts[-1].buttons
        await bot.reply_to(bot.platform.upload("yes.txt", yes.encode(), "text/plain"))
    assert not restarted


async def test_history_keeps_the_yes_that_resumed_a_run(harness, ops):
    async with harness(ops) as bot:
        await request(bot)
        await bot.ask("yes")
        await bot.ask("and now?")
    assert [(said.role, said.text) for said in bot.model.prompts[-1].messages] == [
        ("user", "restart it"),
        ("assistant", "(I asked for approval to run restart.)"),
        ("user", "yes"),
        ("assistant", "You said: db is up"),
        ("user", "and now?"),
    ]


async def test_six_digits_are_a_code_only_while_a_request_waits(harness, ops, restarted):
    async with harness(ops) as bot:
        assert await bot.ask("yes 482913") == "You said: yes 482913"
        room = bot.platform.conversation(shared=True)
        assert not await bot.ask("approve 104abc", room, mention=False)
        await request(bot)
        assert "No approval here" in await bot.ask("yes 000000")
        await bot.ask("yes @ben")
    assert not restarted


async def test_a_request_from_a_slash_command_asks_for_a_button(harness, ops, restarted):
    async with harness(ops) as bot:
        bot.model.will_say(Answer(calls=[("restart", {"name": "db"})]))
        asked = await bot.reply_to(bot.platform.command("/turnbot restart it", "slack:T1:C1"))
        assert "Press a button" in asked
        [post] = bot.platform.posts
        await bot.reply_to(bot.platform.press(post, post.buttons[0]))
    assert restarted == ["db"]


@pytest.mark.parametrize("ending", ["no", "/stop"])
async def test_a_request_that_is_ended_names_what_had_run(harness, ops, restarted, ending):
    async with harness(ops) as bot:
        bot.model.will_say(Answer(calls=[("restart", {"name": name}) for name in "ab"]))
        await bot.ask("restart both")
        await bot.ask("yes")
        assert re.search(r"had already \w+: restart", await bot.ask(ending))
    assert restarted == ["a"]


async def test_a_run_whose_tool_is_gone_waits_for_a_retry(harness, ops, restarted):
    async with harness(ops) as bot:
        await request(bot)
        tools, ops.tools = ops.tools, []
        assert "/retry" in await bot.ask("yes")
        ops.tools = tools
        await bot.ask("/retry")
    assert restarted == ["db"]


async def test_parallel_steps_that_differ_in_data_keep_their_answers_on_replay(harness, ops):
    class Boss(Agent):
        async def run(self, context):
            async def sum_up(name):
                ticket = Quote("ticket", await context.delegate("clerk", name))
                return await context.delegate("clerk", "sum up", data=[ticket])

            sums = await asyncio.gather(sum_up("ANA"), sum_up("BEN"))
            await context.ask("restart", tools=ops.tools)
            return " ".join(sums)

    def script(seen):
        if seen.tools:
            called = seen.messages[-1].role == "tool"
            return "done" if called else Answer(calls=[("restart", {"name": "db"})])
        if "sum up" in seen.last:
            ben_is_done.set()
            return re.search("ANA|BEN", seen.last)[0]
        return Answer(seen.last, wait=ben_is_done if seen.last == "ANA" else None)

    ben_is_done = asyncio.Event()
    async with harness(Boss(patterns=["^go"]), Agent(name="clerk")) as bot:
        bot.model.script = script
        await bot.ask("go")
        assert (await bot.ask("yes")).endswith("ANA BEN")
