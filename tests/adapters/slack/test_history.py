import copy
import time

import pytest

from turnpost.adapters.slack.history import MOST_KEPT
from turnpost.contracts.adapter import Refused, Throttled
from turnpost.http import Unanswered
from turnpost.messages import Message, Person


@pytest.mark.parametrize("shared", [True, False])
async def test_a_post_whose_answer_was_lost_is_found(fake, slack, part, shared):
    fake.page_size, conversation = 2, fake.conversation(shared=shared)
    lost = part("Same words.", conversation)
    await slack.send(part("Same words.", conversation))
    for _ in range(3):
        fake.message("before", conversation)
    assert await slack.find(lost) is None
    fake.faults.append("lost answer")
    with pytest.raises(Unanswered):
        await slack.send(lost)
    for _ in range(3):
        fake.message("after", conversation)
    assert await slack.find(lost) == fake.posts[-1].id


async def test_another_app_cannot_pass_for_the_post(fake, slack, part):
    unsent = part()
    metadata = {"event_type": "turnpost_part", "event_payload": {"part": unsent.id}}
    fake.event({"channel": "D1", "bot_id": "BOTHER", "text": "Done.", "metadata": metadata})
    assert await slack.find(unsent) is None


async def test_an_odd_message_does_not_hide_the_post(fake, slack, part):
    posted = await slack.send(sent := part())
    fake.event({"channel": "D1", "user": "", "text": "odd", "files": 7})
    assert await slack.find(sent) == posted


async def test_a_preview_is_found_long_after_but_is_not_the_finished_edit(fake, slack, part):
    event = slack.parse(fake.message("hello"))
    draft = part("One", origin=event.origin, created_at=time.time() + 3600)
    post = await slack.preview(event, draft)
    assert await slack.find(draft) == post
    final = copy.replace(draft, replaces=post)
    assert await slack.find(final) is None
    await slack.send(final)
    assert await slack.find(final) == post


async def test_a_thread_is_read_with_names_up_to_the_event(fake, slack, part):
    fake.page_size = 2
    thread = slack.parse(fake.message("deploy is stuck", "slack:T1:C1")).conversation
    place = {"type": "message", "channel": "C1", "thread_ts": thread.rpartition(":")[2]}
    answer = "Run `status`, then:\n1. wait\n2. see [this](https://example.com/)\n```\nok\n```"
    await slack.send(part(answer, thread))
    ana, ben = (Person(fake.person_id(name), name) for name in ("ana", "ben"))
    fake.event(place | {"user": ben.id, "text": f"<@{ana.id}> a &lt; b"})
    fake.event(place | {"bot_id": "BCI", "bot_profile": {"name": "ci"}, "text": "Build failed"})
    fake.event(place | {"subtype": "channel_join", "user": ben.id, "text": "ben joined"})
    fake.upload("run.log", b"", "text/plain", "", thread, sender="ben")
    event = slack.parse(fake.message("what now?", thread))
    fake.message("later", thread)
    assert await slack.read_thread(event) == [
        Message("user", "deploy is stuck", ana),
        Message("assistant", answer),
        Message("user", "@ana a < b", ben),
        Message("user", "Build failed", Person("BCI", "ci", is_bot=True)),
        Message("user", "(attached: run.log)", ben),
    ]


async def test_a_long_post_of_the_bots_is_read_whole(fake, slack, part):
    thread, answer = fake.conversation(shared=True), "word " * 1500 + "end"
    await slack.send(part(answer, thread))
    event = slack.parse(fake.message("go on", thread))
    assert await slack.read_thread(event) == [Message("assistant", answer)]


async def test_a_long_thread_keeps_its_first_and_latest_messages(fake, slack):
    thread = slack.parse(fake.message("first", "slack:T1:C1")).conversation
    for number in range(450):
        fake.message(str(number), thread)
    messages = await slack.read_thread(slack.parse(fake.message("now", thread)))
    assert [m.text for m in messages] == ["first", *map(str, range(450 - MOST_KEPT, 450))]


async def test_outside_a_thread_nothing_is_read(fake, slack):
    assert await slack.read_thread(slack.parse(fake.message("hello"))) == []
    assert [call.method for call in fake.calls] == ["auth.test"]


async def test_a_refused_reading_names_the_scope(fake, slack):
    fake.scopes.remove("channels:history")
    with pytest.raises(Refused, match="add the scope channels:history"):
        await slack.read_thread(slack.parse(fake.message("hi", fake.conversation(shared=True))))


async def test_a_throttled_look_up_is_not_taken_for_a_missing_post(fake, slack, part):
    fake.errors["conversations.history"] = "ratelimited"
    with pytest.raises(Throttled):
        await slack.find(part())
