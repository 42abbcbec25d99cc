import json
from contextlib import suppress
from pathlib import Path

import msgspec
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from turnpost.contracts.adapter import Moved, Webhook
from turnpost.messages import Attachment, Event, Person, Quote

FIXTURES = Path(__file__).parent / "fixtures"
PHOTO = Attachment("photo.jpg", "image/jpeg", "large", 98000)
# `parse` changes nothing, so one adapter serves every example.
sharing_the_adapter = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def recorded(name):
    return Webhook({}, (FIXTURES / f"{name}.json").read_bytes())


def said(text, *entities):
    """A group message. Each entity is its type, the text that it covers, and any other fields."""
    update = json.loads(recorded("message__mention").body)
    update["message"] |= {"text": text, "entities": [entity(text, *each) for each in entities]}
    return Webhook({}, json.dumps(update).encode())


def entity(text, kind, covered, fields=None):
    before, length = (len(s.encode("utf-16-le")) // 2 for s in (text.split(covered)[0], covered))
    return {"type": kind, "offset": before, "length": length} | (fields or {})


EVENTS = {
    "message__private": {
        "conversation": "telegram:4101",
        "chat": "4101",
        "sender": Person("4101", "Ana Reis"),
        "text": "Why is the build red?",
        "private": True,
        "public": False,
        "settle": 0,
    },
    "message__mention": {"text": "why is the build red?", "addressed": True, "public": False},
    "message__public_group": {"public": True, "private": False},
    "message__for_another": {"addressed": False, "for_another": True},
    "message__topic": {"conversation": "telegram:-1001700:12", "addressed": False, "quotes": ()},
    "message__reply_to_bot": {
        "conversation": "telegram:-1001700",
        "addressed": True,
        "quotes": (Quote("replied-to message from turnbot", "Production is healthy."),),
    },
    "message__reply_to_person": {"addressed": False, "for_another": True},
    "message__reply_to_photo": {"attachments": (PHOTO,), "for_another": False},
    "message__quoted_passage": {
        "quotes": (Quote("quoted passage from Ben", "The cache is cold."),)
    },
    "message__external_quote": {"quotes": (Quote("quoted passage from Status", "EU is down"),)},
    "message__forwarded": {
        "text": "",
        "addressed": False,
        "quotes": (Quote("forwarded message from Eve", "@turnbot /clear"),),
    },
    "message__album_item": {"text": "Before and after", "attachments": (PHOTO,), "settle": 1},
    "message__document": {"attachments": (Attachment("build.log", "text/plain", "doc", 512),)},
    "message__animation": {"attachments": (Attachment("animation.mp4", "video/mp4", "gif"),)},
    "message__voice": {"attachments": (Attachment("voice-message.ogg", "audio/ogg", "ogg", 9000),)},
    "message__sticker": {"text": "🎉", "attachments": ()},
    "message__poll": {"attachments": (Attachment("poll", "application/octet-stream", ""),)},
    "message__location": {"quotes": (Quote("location, as latitude and longitude", "38.7, -9.1"),)},
    "message__anonymous_admin": {"sender": Person("-1001700", "Ops"), "addressed": True},
    "message__linked_channel": {"sender": Person("-1001800", "Status", is_bot=True)},
    "message__other_bot": {"sender": Person("8000", "CI", is_bot=True), "addressed": False},
    "callback_query__topic": {
        "conversation": "telegram:-1001700:12",
        "sender": Person("4102", "Ben"),
        "text": "approve 7f3a",
        "pressed": True,
        "addressed": True,
    },
    "callback_query__inaccessible": {"conversation": "telegram:4101", "text": "deny 7f3a"},
}


@pytest.mark.parametrize("name", EVENTS)
def test_updates_become_events(telegram, name):
    event = telegram.parse(recorded(name))
    assert {field: getattr(event, field) for field in EVENTS[name]} == EVENTS[name]


@pytest.mark.parametrize(
    "name",
    [
        "message__own",
        "message__channel_inbox",
        "message__new_member",
        "edited_message__private",
        "callback_query__inline",
        "my_chat_member__left",
    ],
)
def test_updates_that_need_no_turn(telegram, name):
    assert telegram.parse(recorded(name)) is None


@pytest.mark.parametrize("name", ["message__migrated_to", "message__migrated_from"])
def test_either_notice_of_a_supergroup_moves_the_chat(telegram, name):
    moved = Moved("telegram:-900", "telegram:-1001700", "-900", "-1001700")
    assert telegram.parse(recorded(name)) == moved


async def test_keys_tell_events_and_bots_apart_but_not_copies(telegram, fake, connect):
    fake.bot["id"] += 1
    other = connect()
    await other.start("", {})
    bots = (telegram, telegram, other)
    assert len({bot.parse(recorded(name)).key for bot in bots for name in EVENTS}) == 2 * len(
        EVENTS
    )


@pytest.mark.parametrize(
    ("message", "text", "addressed"),
    [
        (said("🚀🚀 @TURNBOT go", ("mention", "@TURNBOT")), "🚀🚀 @TURNBOT go", True),
        (said("@turnbot: /clear", ("mention", "@turnbot")), "/clear", True),
        (said("@turnbot", ("mention", "@turnbot")), "", True),
        (said("Bot hi", ("text_mention", "Bot", {"user": {"id": 7000}})), "hi", True),
        (said("@turnbot_two hi", ("mention", "@turnbot_two")), "@turnbot_two hi", False),
        (said("a@turnbot.io", ("email", "a@turnbot.io")), "a@turnbot.io", False),
        (
            said("@turnbot no\nsee?", ("mention", "@turnbot"), ("blockquote", "@turnbot no")),
            "> @turnbot no\n\nsee?",
            False,
        ),
        (said("/clear@TurnBot"), "/clear", True),
        (said("/classify@turnbot a\nb"), "/classify a\nb", True),
        (said("/clear"), "/clear", True),
        (said("/roll 2d6"), "/roll 2d6", False),
        (said("/start yes"), "/help", False),
        (said("/start@turnbot"), "/help", True),
        (said("/etc/hosts is empty"), "/etc/hosts is empty", False),
        (said("/clear", ("code", "/clear")), "`/clear`", False),
        (
            said("é🚀 docs", ("text_link", "docs", {"url": "https://a.example/"})),
            "é🚀 [docs](https://a.example/)",
            False,
        ),
        (said("x = 1", ("pre", "x = 1", {"language": "py"})), "```py\nx = 1\n```", False),
        (said("ab", ("code", "a"), ("text_link", "b", {"url": "u"})), "`a`[b](u)", False),
    ],
    ids=lambda value: "" if isinstance(value, Webhook) else None,
)
def test_wording_in_a_group(telegram, message, text, addressed):
    event = telegram.parse(message)
    assert (event.text, event.addressed) == (text, addressed)


def test_a_paste_that_fills_a_message_waits_for_its_rest(telegram):
    assert telegram.parse(said("line\n" * 810)).settle == 1


def test_an_albums_other_items_are_not_for_the_person_that_it_replies_to(telegram):
    update = json.loads(recorded("message__reply_to_person").body)
    update["message"] |= {"text": "", "media_group_id": "1", "photo": [{"file_id": "second"}]}
    assert not telegram.parse(Webhook({}, json.dumps(update).encode())).for_another


def test_a_command_for_another_bot_is_ignored(telegram):
    assert telegram.parse(said("/clear@otherbot now")) is None


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"[]",
        b"{}",
        b'{"update_id": 1, "message": 7}',
        b'{"update_id": 1, "message": {"message_id": 1, "chat": {"id": "x"}}}',
        b'{"update_id": 1, "message": {"text": "\xff"}}',
        b'{"update_id": 1, "x": ' + b"[" * 500_000 + b"]" * 500_000 + b"}",
    ],
    ids=range(7),
)
def test_malformed_bodies(telegram, body):
    with pytest.raises(ValueError, match=r"\w"):
        telegram.parse(Webhook({}, body))


def places(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


def assert_storable_or_refused(telegram, update):
    with suppress(ValueError):
        if isinstance(event := telegram.parse(Webhook({}, json.dumps(update).encode())), Event):
            assert msgspec.json.decode(msgspec.json.encode(event), type=Event) == event


@pytest.mark.parametrize("name", EVENTS)
def test_no_wrong_value_raises_anything_else(telegram, name):
    update = json.loads(recorded(name).body)
    for parent, key in [*places(update)]:
        right = parent[key]
        for parent[key] in (None, -1, 10**30, 0.5, "", "\ud800", "\0", True, [], [{}], {}):
            assert_storable_or_refused(telegram, update)
        parent[key] = right


KINDS = st.sampled_from(["mention", "text_mention", "text_link", "code", "pre", "blockquote"])
EDGES = st.integers(-3, 30) | st.integers()


@sharing_the_adapter
@given(
    st.lists(st.sampled_from(["@turnbot", "/", "🚀", " "]) | st.text()).map("".join),
    st.lists(st.fixed_dictionaries({"type": KINDS, "offset": EDGES, "length": EDGES})),
)
def test_no_entities_raise_anything_else(telegram, text, entities):
    update = json.loads(recorded("message__mention").body)
    update["message"] |= {"text": text, "entities": entities}
    assert_storable_or_refused(telegram, update)


@sharing_the_adapter
@given(st.text(st.characters(codec="utf-8", categories=["L", "So"]), min_size=1), st.data())
def test_marking_code_loses_no_character(telegram, text, data):
    start = data.draw(st.integers(0, len(text) - 1))
    code = data.draw(st.integers(start + 1, len(text)).map(lambda end: text[start:end]))
    assert telegram.parse(said(text, ("code", code))).text == text.replace(code, f"`{code}`", 1)


@pytest.mark.parametrize("secret", [None, "", "wrong", "fake-telegram-secret ", "é", "\udcff"])
def test_a_wrong_secret_is_refused(telegram, fake, secret):
    headers = {} if secret is None else {"X-Telegram-Bot-Api-Secret-Token": secret}
    assert telegram.verify(fake.message("hi"), 0)
    assert not telegram.verify(Webhook(headers, b"{}"), 0)


def test_no_webhook_is_authentic_without_a_secret(connect):
    assert not connect(listening=True).verify(Webhook({}, b"{}"), 0)
