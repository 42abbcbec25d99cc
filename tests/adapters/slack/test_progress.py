import asyncio

import pytest


async def show(fake, slack, *, shared):
    """The turn ends while the first call is still on its way."""
    event = slack.parse(fake.message("hi", fake.conversation(shared=shared)))
    task = asyncio.create_task(slack.show_progress(event))
    asyncio.get_running_loop().call_soon(task.cancel)
    await asyncio.gather(task, return_exceptions=True)
    assert task.cancelled() or task.result() is None


async def test_an_agents_thread_shows_a_status_until_the_turn_ends(fake, slack):
    await show(fake, slack, shared=True)
    assert [call["status"] for call in fake.progress] == ["processing", "active"]


@pytest.mark.parametrize(("is_agent", "shared"), [(True, False), (False, False), (False, True)])
async def test_elsewhere_the_message_gets_a_reaction(fake, started, is_agent, shared):
    if not is_agent:
        fake.scopes.remove("assistant:write")
    await show(fake, await started(), shared=shared)
    assert [call["method"] for call in fake.progress] == ["reactions.add", "reactions.remove"]


async def test_an_app_without_the_scope_asks_once(fake, slack):
    fake.scopes.remove("reactions:write")
    for _ in range(2):
        await show(fake, slack, shared=False)
    assert [call.method for call in fake.calls] == ["auth.test", "reactions.add"]


async def test_no_more_reactions_go_up_than_can_be_taken_down(fake, slack):
    for _ in range(25):
        await show(fake, slack, shared=False)
    assert [call["method"] for call in fake.progress] == ["reactions.add", "reactions.remove"] * 20
