import re

import pytest

from turnpost.adapters.slack import Slack, SlackSettings
from turnpost.adapters.slack.posting import PREVIEWS_PER_MINUTE
from turnpost.contracts import capabilities
from turnpost.contracts.adapter import BadFormatting, Part, Refused, Throttled
from turnpost.http import Unanswered, Unreachable
from turnpost.messages import Button, Reply
from turnpost.testing.slack import FakeSlack

BUTTONS = (Button("Approve", "approve 1"), Button("Deny", "deny 1"))


async def send_all(slack, conversation, contents):
    for index, content in enumerate(contents):
        await slack.send(Part(f"part{index}", conversation, content, {}, 0, index))


@pytest.mark.parametrize(
    "name",
    [
        *("Starts", "Listens", "FindsPosts", "ShowsProgress", "Streams", "NamesPeople"),
        *("ReadsThread", "Downloads", "Previews", "Diagnoses", "GuidesSetup"),
    ],
)
def test_the_gateway_recognises_each_capability(slack, name):
    assert isinstance(slack, getattr(capabilities, name))


@pytest.mark.parametrize("key", ["slack:T1:D1", "slack:T1:C1", "slack:T1:C1:1700000000.000001"])
async def test_a_key_is_enough_to_post_and_nothing_unfurls(fake, slack, part, key):
    posted = await slack.send(part("**Done.**", key))
    [post] = fake.posts
    assert (post.id, post.conversation, post.text) == (posted, key, "Done.")
    assert post.payload["unfurl_links"] is post.payload["unfurl_media"] is False
    assert re.fullmatch(f"slack:{Slack.key_pattern}", key)


@pytest.mark.parametrize("key", ["T1", "T1:", "T1:#ops", "T1:C1:", "T1:C1:top", "T1:C1:1.5:2"])
def test_malformed_keys_do_not_match(key):
    assert not re.fullmatch(Slack.key_pattern, key)


@pytest.mark.parametrize("text", ["Restart web?", "word " * 5000, "a\n\n---\n\n" * 25, ""])
async def test_buttons_come_last_and_a_press_comes_back(fake, slack, text):
    thread = fake.conversation(shared=True)
    await send_all(slack, thread, Slack.render(Reply(text, BUTTONS)))
    assert [post.buttons for post in fake.posts] == [()] * (len(fake.posts) - 1) + [BUTTONS]
    event = slack.parse(fake.press(fake.posts[-1], BUTTONS[1], sender="ben"))
    assert (event.text, event.conversation, event.pressed) == ("deny 1", thread, True)


async def test_more_buttons_than_fit_a_row_all_arrive(fake, slack, part):
    buttons = tuple(Button("x" * 100, str(number)) for number in range(30))
    await slack.send(part(buttons=buttons))
    assert [button.value for button in fake.posts[0].buttons] == [b.value for b in buttons]


async def test_an_edit_replaces_the_text_and_the_buttons(fake, slack, part):
    asked = await slack.send(part("Restart web?", buttons=BUTTONS))
    assert await slack.send(part("Approved by ana.", replaces=asked)) == asked
    [post] = fake.posts
    assert (post.earlier, post.text, post.buttons) == (["Restart web?"], "Approved by ana.", ())


async def test_an_edit_of_a_deleted_post_posts_anew(fake, slack, part):
    posted = await slack.send(part(replaces="1.5"))
    assert [post.id for post in fake.posts] == [posted]


async def test_refused_formatting_leaves_the_words_and_the_buttons(fake, slack, part):
    fake.faults.append("formatting")
    with pytest.raises(BadFormatting) as refusal:
        await slack.send(part("Restart **web**?", buttons=BUTTONS))
    await send_all(slack, fake.conversation(), refusal.value.plain)
    assert (fake.posts[0].text, fake.posts[-1].buttons) == ("Restart web?", BUTTONS)


async def test_a_rate_limit_pauses_the_channel_for_as_long_as_slack_asks(fake, slack, part):
    fake.faults.append("throttle")
    fake.retry_after = 7
    with pytest.raises(Throttled) as pause:
        await slack.send(part())
    assert (pause.value.seconds, pause.value.scope) == (
        7,
        slack.rates(fake.conversation())[0].scope,
    )


def test_the_threads_of_a_channel_share_its_rate(slack):
    assert slack.rates("slack:T1:C1:1.5") == slack.rates("slack:T1:C1:2.5")
    assert slack.rates("slack:T1:C1")[0].scope != slack.rates("slack:T1:C2")[0].scope


@pytest.mark.parametrize(
    ("code", "expected", "words"),
    [
        ("not_in_channel", Refused, "/invite"),
        ("invalid_auth", Refused, "copy it again"),
        ("never_seen_before", Refused, "never_seen_before"),
        ("service_unavailable", Unreachable, "service_unavailable"),
        ("internal_error", Unanswered, "internal_error"),
        ("fatal_error", Unanswered, "fatal_error"),
    ],
)
async def test_errors_say_whether_to_try_again(fake, slack, part, code, expected, words):
    fake.errors["chat.postMessage"] = code
    with pytest.raises(expected, match=words):
        await slack.send(part())


@pytest.mark.parametrize("fault", ["error", "lost answer"])
async def test_a_server_error_is_an_unknown_outcome_and_is_not_retried(fake, slack, part, fault):
    fake.faults.append(fault)
    with pytest.raises(Unanswered):
        await slack.send(part())
    assert fake.tries == 1


async def test_slack_being_down_is_no_refusal(http, part):
    async with FakeSlack() as gone:
        slack = Slack(SlackSettings(**gone.settings()), http)
    with pytest.raises(Unreachable):
        await slack.send(part())
    with pytest.raises(Unreachable):
        await slack.start("", {})


async def test_a_command_from_a_closed_channel_is_answered_in_private(fake, slack, part):
    event = slack.parse(fake.command("/help", "slack:T1:X1"))
    await slack.send(part("Here is help.", event.conversation, origin=event.origin))
    assert [post.payload["channel"] for post in fake.posts] == [fake.person_id("ana")]


async def test_previews_grow_one_post_into_the_answer(fake, slack, part):
    event = slack.parse(fake.message("hello"))
    post = await slack.preview(event, part("One"))
    post = await slack.preview(event, part("One two", replaces=post))
    await slack.send(part("One two three.", replaces=post))
    assert [(p.earlier, p.text) for p in fake.posts] == [(["One", "One two"], "One two three.")]


async def test_previews_of_many_turns_leave_room_for_the_answers(fake, slack, part):
    event = slack.parse(fake.message("hello"))
    posts = [await slack.preview(event, part("One", fake.conversation(n))) for n in range(60)]
    assert fake.tries == PREVIEWS_PER_MINUTE
    assert posts[-1] is None
    assert await slack.preview(event, part("One two", replaces=posts[0])) == posts[0]
    await slack.send(part("Whole.", fake.conversation(0), replaces=posts[0]))
    assert (fake.posts[0].earlier, fake.posts[0].text) == (["One"], "Whole.")


async def test_previews_stop_while_edits_are_throttled(fake, slack, part):
    event = slack.parse(fake.message("hello"))
    post = await slack.preview(event, part("One"))
    fake.faults.append("throttle")
    fake.retry_after = 600
    with pytest.raises(Throttled):
        await slack.preview(event, part("One two", replaces=post))
    assert await slack.preview(event, part("One two three", replaces=post)) == post
    assert fake.tries == 2
