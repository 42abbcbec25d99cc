import asyncio
import re
import socket

import pytest
from aiohttp import web

from turnpost.adapters.telegram import Telegram
from turnpost.contracts.adapter import BadFormatting, Part, Refused, Throttled
from turnpost.http import Unanswered, Unreachable
from turnpost.messages import Button, Reply
from turnpost.testing.telegram_api import TOKEN, error

YES_NO = (Button("Approve", "approve 1"), Button("Deny", "deny 1"))


def part(conversation, text="Hello", *, buttons=(), origin=None, **fields):
    [content] = Telegram.render(Reply(text, buttons))
    return Part("part-1", conversation, content, origin or {}, 0, **fields)


@pytest.mark.parametrize("key", ["telegram:12", "telegram:-10012", "telegram:-10012:7"])
async def test_the_key_alone_is_enough_to_post(telegram, fake, key):
    post_id = await telegram.send(part(key, "See **https://a.example**"))
    [post] = fake.posts
    assert (post.id, post.conversation, post.text) == (post_id, key, "See https://a.example")
    assert post.payload["link_preview_options"] == {"is_disabled": True}


async def test_the_general_topic_is_not_named(telegram, fake):
    await telegram.send(part("telegram:-10012:1"))
    assert fake.posts[0].conversation == "telegram:-10012"


@pytest.mark.parametrize("key", ["", "abc", "0", "1:", "1:-2", "1:2:3", "@ops", "١٢"])
def test_malformed_keys_do_not_match(key):
    assert re.fullmatch(Telegram.key_pattern, "-1001700:12")
    assert not re.fullmatch(Telegram.key_pattern, key)


@pytest.mark.parametrize(
    ("shared", "index", "replies"), [(1, 0, True), (1, 1, False), (0, 0, False)]
)
async def test_only_the_first_part_in_a_group_is_a_reply(telegram, fake, shared, index, replies):
    event = telegram.parse(fake.message("hi", fake.conversation(shared=shared)))
    await telegram.send(part(event.conversation, origin=event.origin, index=index))
    expected = {"message_id": 1, "allow_sending_without_reply": True} if replies else None
    assert fake.posts[0].payload.get("reply_parameters") == expected


def test_buttons_go_on_the_last_part():
    *earlier, last = Telegram.render(Reply("word " * 2000, YES_NO))
    assert earlier
    assert not any("reply_markup" in content for content in earlier)
    assert "reply_markup" in last


async def test_buttons_without_a_text_are_posted(telegram, fake):
    await telegram.send(part("telegram:12", "", buttons=YES_NO))
    assert fake.posts[0].buttons == YES_NO


async def test_a_press_is_acknowledged_and_its_buttons_go(telegram, fake):
    post_id = await telegram.send(part("telegram:-10012:7", "Restart?", buttons=YES_NO))
    [post] = fake.posts
    event = telegram.parse(fake.press(post, post.buttons[0], sender="ben"))
    assert (event.text, event.conversation) == ("approve 1", "telegram:-10012:7")
    await telegram.acknowledge(event)
    assert len(fake.acknowledged) == 1

    for _ in range(2):  # The second edit changes nothing, as after a lost answer.
        assert await telegram.send(part(event.conversation, "Done", replaces=post_id)) == post_id
    assert fake.posts == [post]
    assert (post.text, post.earlier, post.buttons) == ("Done", ["Restart?"], ())


async def test_a_deleted_post_is_posted_anew(telegram, fake):
    deleted = await telegram.send(part("telegram:12"))
    fake.posts.clear()
    post_id = await telegram.send(part("telegram:12", "Again", replaces=deleted))
    assert [(post.id, post.text) for post in fake.posts] == [(post_id, "Again")]


async def test_a_part_follows_its_group_into_a_supergroup(telegram, fake):
    old, new = fake.conversation(1, shared=True), fake.conversation(2, shared=True)
    event = telegram.parse(fake.message("hi", old))
    draft = await telegram.send(part(old, "So far"))
    assert telegram.parse(fake.upgrade(old, new)).new == new
    await telegram.send(part(old, "Whole", origin=event.origin, replaces=draft))
    [post] = fake.posts_in(new)
    assert post.text == "Whole"
    assert "reply_parameters" not in post.payload


@pytest.mark.parametrize(
    ("answer", "raised"),
    [
        (error(400, "chat not found"), Refused),
        (error(400, "can't parse entities"), Refused),
        (error(401, "Unauthorized"), Refused),
        (error(403, "bot was blocked by the user"), Refused),
        (web.Response(status=400, text=f"No route for /bot{TOKEN}"), Refused),
        (web.Response(status=413), Refused),
        (web.Response(status=429), Throttled),
        (error(500, "Internal Server Error"), Unanswered),
        (web.Response(status=502, text="Bad Gateway"), Unanswered),
        (web.Response(text="<html>"), Unanswered),
        (web.json_response([]), Unanswered),
        (web.json_response({}), Unanswered),
        (web.json_response({"ok": True, "result": None}), Unanswered),
    ],
)
async def test_each_failure_is_one_try_and_the_right_error(telegram, fake, answer, raised):
    fake.scripted["sendMessage"] = [answer]
    with pytest.raises(raised) as caught:
        await telegram.send(part("telegram:12"))
    assert TOKEN not in str(caught.value)
    assert not fake.posts


async def test_no_connection_means_surely_not_posted(connect):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        adapter = connect(api_url=f"http://127.0.0.1:{deaf.getsockname()[1]}")
        with pytest.raises(Unreachable):
            await adapter.send(part("telegram:12"))


async def test_a_pause_binds_every_topic_of_the_chat_and_no_other_chat(telegram, fake):
    fake.retry_after = 17
    fake.faults.append("throttle")
    with pytest.raises(Throttled) as caught:
        await telegram.send(part("telegram:-10012:7"))
    assert caught.value.seconds == 17
    assert caught.value.scope in {rate.scope for rate in telegram.rates("telegram:-10012:8")}
    assert caught.value.scope not in {rate.scope for rate in telegram.rates("telegram:-10013")}


def test_groups_have_a_limit_of_their_own(telegram):
    private, group = (
        {(rate.posts, rate.seconds) for rate in telegram.rates(key)}
        for key in ("telegram:12", "telegram:-12")
    )
    assert private == {(1, 1), (30, 1)}
    assert group == private | {(20, 60)}


async def test_refused_formatting_keeps_words_and_buttons(telegram, fake):
    fake.faults.append("formatting")
    with pytest.raises(BadFormatting) as caught:
        await telegram.send(part("telegram:12", "Restart **web**?", buttons=YES_NO))
    [plain] = caught.value.plain
    await telegram.send(Part("part-2", "telegram:12", plain, {}, 0))
    [post] = fake.posts
    assert (post.text, post.buttons) == ("Restart web?", YES_NO)
    assert not post.payload.get("entities")


async def test_a_refusal_does_not_repeat_the_reply(telegram, fake):
    fake.scripted["sendMessage"] = [error(400, "entity URL 'http://a.example/button' is invalid")]
    with pytest.raises(BadFormatting) as caught:
        await telegram.send(part("telegram:12", "[See](http://a.example/button)", buttons=YES_NO))
    assert "a.example" not in str(caught.value)
    assert "reply_markup" in caught.value.plain[-1]


async def test_refused_buttons_keep_the_words(telegram):
    with pytest.raises(BadFormatting) as caught:
        await telegram.send(part("telegram:12", "Pick", buttons=(Button("Long", "é" * 33),)))
    assert caught.value.plain == Telegram.render(Reply("Pick"))


async def test_typing_is_renewed_until_cancelled(telegram, fake):
    telegram.typing_seconds = 0
    event = telegram.parse(fake.message("hi", "telegram:-10012:7"))
    typing = asyncio.create_task(telegram.show_progress(event))
    await fake.until(lambda: len(fake.progress) >= 2)
    typing.cancel()
    assert fake.progress[1] == {"chat_id": -10012, "message_thread_id": 7, "action": "typing"}


async def test_a_private_preview_is_one_draft(telegram, fake):
    event = telegram.parse(fake.message("hi"))
    for text in ("One", "One **two**"):
        assert await telegram.preview(event, part(event.conversation, text)) is None
    assert (fake.previews, fake.posts) == (["One", "One two"], [])
    assert len({call["draft_id"] for _, call in fake.calls if "draft_id" in call}) == 1


async def test_a_group_preview_is_one_post_that_the_answer_replaces(telegram, fake):
    event = telegram.parse(fake.message("hi", fake.conversation(shared=True)))
    shown = await telegram.preview(event, part(event.conversation, "One"))
    shown = await telegram.preview(event, part(event.conversation, "One two", replaces=shown))
    await telegram.send(part(event.conversation, "One two three", replaces=shown))
    [post] = fake.posts
    assert [*post.earlier, post.text] == ["One", "One two", "One two three"]


async def test_a_preview_with_refused_formatting_is_just_refused(telegram, fake):
    event = telegram.parse(fake.message("hi", fake.conversation(shared=True)))
    fake.faults.append("formatting")
    with pytest.raises(Refused):
        await telegram.preview(event, part(event.conversation, "**One**"))
