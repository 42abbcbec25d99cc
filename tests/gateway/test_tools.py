"""The tool loop."""

import asyncio
import sys
from pathlib import Path

from turnpost import Agent, Context, tool
from turnpost.testing import Answer

BOOKS = [sys.executable, str(Path(__file__).parents[1] / "tools/books_server.py")]


def results(prompt):
    return [said.text for said in prompt.messages if said.role == "tool"]


@tool
async def double(number: int) -> int:
    return number * 2


async def test_mistakes_and_exceptions_go_back_to_the_model_without_secrets(harness):
    @tool
    def leak(context: Context):
        raise RuntimeError(f"bad token {context.platform_config.platform_token}")

    @tool
    def leave():
        sys.exit(2)

    async with harness(Agent(tools=[double, leak, leave])) as bot:
        calls = [("double", {"number": "x"}), ("double", "[1]"), ("nothing", {})]
        calls += [("leak", {}), ("leave", {}), ("double", {"number": 4})]
        bot.model.will_say(Answer(calls=calls), "Done.")
        assert await bot.ask("go") == "Done."
    wrong, *others = results(bot.model.prompts[-1])
    assert "number" in wrong
    assert [text.removeprefix("Error: ") for text in others] == [
        "the arguments must be a JSON object",
        "there is no tool named nothing",
        "RuntimeError: bad token [redacted]",
        "SystemExit: 2",
        "8",
    ]


async def test_calls_run_in_parallel_on_bedrock_too(harness):
    together = asyncio.Barrier(3)

    @tool
    async def meet(name: str) -> str:
        await together.wait()
        return name

    async with harness(Agent(tools=[meet])) as bot:
        bot.config["model"] = bot.model.settings("bedrock")
        await bot.crash()
        bot.model.will_say(Answer(calls=[("meet", {"name": name}) for name in "aab"]), "Met.")
        assert await bot.ask("go") == "Met."
    assert results(bot.model.prompts[-1]) == ["a", "a", "b"]


async def test_steps_time_and_size_are_limited(harness, sql):
    async def hang():
        await asyncio.Event().wait()

    tools = [double, tool(hang), tool(hang, name="look", repeatable=True)]
    limits = {"tool_steps": 2, "tool_seconds": 0.2, "tool_result_chars": 30}
    async with harness(Agent(tools=tools), config={"limits": limits}) as bot:
        bot.model.will_say(Answer(calls=[("double", {"number": 10**39}), ("look", {})]))
        await bot.ask("big and slow")
        big, slow = results(bot.model.prompts[-1])
        assert big.endswith("[10 more characters were left out]")
        assert slow.endswith("no result within 0.2 s")

        bot.model.will_say(Answer(calls=[("hang", {})]))
        assert "its outcome is unknown" in await bot.ask("hang")
        assert sql("SELECT state FROM calls WHERE tool = 'hang'") == [("unknown",)]

        bot.model.script = lambda _: Answer(calls=[("double", {"number": 1})])
        assert "failed" in await bot.ask("for ever")
        assert sql("""SELECT count(*) FROM calls WHERE arguments = '{"number":1}'""") == [(2,)]


async def test_after_a_crash_only_a_repeatable_tool_runs_again(harness, database_url, eventually):
    async def act(name: str) -> str:
        ran.append(name)
        return await asyncio.Event().wait() if ran.count(name) == 1 else "seen"

    ran, tools = [], [tool(act, name="write"), tool(act, name="read", repeatable=True)]
    async with harness(Agent(tools=tools), config={"database_url": database_url}) as bot:
        bot.model.script = lambda seen: (
            "Read." if results(seen) else Answer(calls=[(seen.last, {"name": seen.last})])
        )
        await bot.send("read", reading := bot.platform.conversation(1))
        await bot.send("write", writing := bot.platform.conversation(2))
        await eventually(lambda: len(ran) == 2)
        await bot.crash()
        await bot.idle()
    assert sorted(ran) == ["read", "read", "write"]
    assert bot.platform.posts_in(reading)[0].text == "Read."
    assert "write was interrupted" in bot.platform.posts_in(writing)[0].text


async def test_500_turns_share_one_mcp_connection_and_a_dead_server_stops_none(harness):
    config = {
        "limits": {"concurrent_turns": 500},
        "mcp": {
            "books": {"command": BOOKS, "auto_approve": ["crowd"], "concurrency": 500},
            "dead": {"command": ["false"]},
        },
    }
    agents = Agent(name="shelf", mcp=["books"]), Agent(name="lost", mcp=["dead"])
    async with harness(*agents, config=config) as bot:
        assert "could not reach the tool server dead" in await bot.ask("lost: hello")
        bot.model.will_say(Answer(calls=[("books__add", {"a": 1, "b": 2})]))
        assert "Approval needed" in await bot.ask("shelf: add")
        assert await bot.ask("yes") == "You said: 3"

        bot.platform.posts.clear()
        crowd = Answer(calls=[("books__crowd", {"size": 500})])
        bot.model.script = lambda seen: seen.last if results(seen) else crowd
        chats = map(bot.platform.conversation, range(2, 502))
        await asyncio.gather(*(bot.send("shelf: go", chat) for chat in chats))
        await bot.idle()
    assert len(bot.platform.posts) == 500
    [answer] = {post.text for post in bot.platform.posts}
    assert answer.endswith("peak 500")
