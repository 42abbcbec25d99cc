import asyncio

import pytest


def lookups(fake):
    return [call.arguments["user"] for call in fake.calls if call.method == "users.info"]


async def test_the_sender_and_those_mentioned_get_their_names(fake, slack):
    ana, ben = fake.person_id("ana"), fake.person_id("ben")
    message = {"type": "message", "channel": "D1", "user": ana, "text": f"ask <@{ben}> or <@U0>"}
    event = await slack.name_people(slack.parse(fake.event(message)))
    assert (event.sender.id, event.sender.name, event.text) == (ana, "ana", "ask @ben or @U0")


async def test_concurrent_turns_share_one_request_even_if_the_first_is_cancelled(fake, slack):
    event = slack.parse(fake.message("hello"))
    first, *others = (asyncio.create_task(slack.name_people(event)) for _ in range(20))
    asyncio.get_running_loop().call_soon(first.cancel)
    named = [*await asyncio.gather(*others), await slack.name_people(event)]
    assert {event.sender.name for event in named} == {"ana"}
    assert len(lookups(fake)) == 1


@pytest.mark.parametrize("error", ["missing_scope", "ratelimited", "internal_error"])
async def test_a_failure_leaves_the_id_and_is_remembered(fake, slack, error):
    fake.errors["users.info"], fake.retry_after = error, 600
    event = slack.parse(fake.message("hello"))
    assert [await slack.name_people(event) for _ in range(2)] == [event, event]
    assert len(lookups(fake)) == 1


async def test_the_least_recent_name_is_forgotten(fake, slack, monkeypatch):
    monkeypatch.setattr("turnpost.adapters.slack.people.MOST_REMEMBERED", 2)
    for name in ("ana", "ben", "ana", "eve", "ana", "ben"):
        await slack.name_people(slack.parse(fake.message("hello", sender=name)))
    assert lookups(fake) == [fake.person_id(name) for name in ("ana", "ben", "eve", "ben")]
