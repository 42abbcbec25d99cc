import json
import re
from pathlib import Path
from urllib.parse import urlencode

import msgspec
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from turnpost.adapters.slack import Slack
from turnpost.contracts.adapter import Handshake, Webhook
from turnpost.messages import Attachment, Event, Person, Quote

FIXTURES = Path(__file__).parent / "fixtures"
NAMES = sorted(path.stem for path in FIXTURES.glob("*.json"))

# Parsing changes nothing, so the examples can share one adapter.
sharing_fixtures = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def load(name):
    return json.loads((FIXTURES / f"{name}.json").read_bytes())


def webhook(payload, name=""):
    text = json.dumps(payload)
    return Webhook({}, (urlencode({"payload": text}) if name == "block_actions" else text).encode())


@pytest.fixture
def parse(slack):
    def run(name, **changes):
        payload = load(name)
        payload.get("event", payload).update(changes)
        return slack.parse(webhook(payload, name))

    return run


@pytest.mark.parametrize("name", ["app_mention", "message__mention"])
def test_both_copies_of_a_mention_are_one_event_that_starts_a_thread(parse, name):
    assert parse(name) == Event(
        key="slack:T1:C0OPS:1790000000.000100",
        conversation="slack:T1:C0OPS:1790000000.000100",
        chat="C0OPS",
        sender=Person("U0ANA", "U0ANA"),
        text="is the queue draining?",
        addressed=True,
        origin={"ts": "1790000000.000100"},
    )


@pytest.mark.parametrize(
    "name",
    [
        "app_mention__edited",
        "app_rate_limited",
        "message__channel_join",
        "message__message_changed",
        "message__message_deleted",
        "message__own",
        "user_change",
    ],
)
def test_what_needs_no_turn_is_nothing(parse, name):
    assert parse(name) is None


def test_the_challenge_is_answered(parse):
    assert parse("url_verification") == Handshake("say-this-back")


def test_a_check_of_the_certificate_is_nothing(slack):
    assert slack.parse(Webhook({}, b"ssl_check=1&token=unused")) is None


def test_a_direct_message_is_one_conversation_and_each_of_its_threads_another(parse):
    event = parse("message__direct")
    assert (event.conversation, event.private, event.in_thread) == ("slack:T1:D0ANA", True, False)
    assert event.text == "Is lag > 5 in [the chart](https://example.com/d?a=1&b=2)?"
    reply = parse("message__direct", thread_ts="1.5")
    assert (reply.conversation, reply.in_thread) == ("slack:T1:D0ANA:1.5", True)


def test_a_reply_also_sent_to_the_channel_stays_in_its_thread(parse):
    event = parse("message__thread_broadcast")
    assert (event.conversation, event.addressed) == ("slack:T1:C0OPS:1789999000.000100", False)


def test_a_sender_from_another_team_joins_the_same_conversation(slack, parse):
    shared = load("app_mention") | {"team_id": "T0PARTNER"}
    assert slack.parse(webhook(shared)) == parse("app_mention")


@pytest.mark.parametrize(
    ("source", "text", "addressed", "for_another"),
    [
        ("<@UBOT> /clear", "/clear", True, False),
        (" <@UBOT|turnbot>: hi", "hi", True, False),
        ("<@UBOT>", "", True, False),
        ("any idea, <@UBOT>?", "any idea, @turnbot?", True, False),
        ("<@U0BEN> look", "<@U0BEN> look", False, True),
        ("<@U0BEN> <@UBOT> look", "<@U0BEN> @turnbot look", True, True),
        ("<@UBOT2> look", "<@UBOT2> look", False, True),
        ("try `<@UBOT> hi`", "try `@turnbot hi`", False, False),
        ("```\n<@UBOT>\n```", "```\n@turnbot\n```", False, False),
        ("`a` <@UBOT> `b`", "`a` @turnbot `b`", True, False),
        ("&gt; <@UBOT> hi\nodd", "> @turnbot hi\nodd", False, False),
        ("&gt; hi\n<@UBOT> why?", "> hi\n@turnbot why?", True, False),
        ("&gt;&gt;&gt; hi\n<@UBOT>", ">>> hi\n@turnbot", False, False),
        ("&lt;@UBOT&gt; hi", "<@UBOT> hi", False, False),
        ("<!here> see <#C1|ops>", "@here see #ops", False, False),
        ("<mailto:a@example.com|a@example.com>", "a@example.com", False, False),
        ("open <http://setup.py|setup.py>", "open setup.py", False, False),
        ("&amp;lt; is an entity", "&lt; is an entity", False, False),
    ],
)
def test_mentions_links_and_escapes(parse, source, text, addressed, for_another):
    event = parse("message__mention", text=source)
    assert (event.text, event.addressed, event.for_another) == (text, addressed, for_another)


@pytest.mark.parametrize(("text", "addressed"), [("why so high?", True), ("<@U0BEN> fyi", False)])
def test_a_thread_under_the_bots_post_replies_to_it(parse, text, addressed):
    event = parse("message__mention", text=text, thread_ts="1.5", parent_user_id="UBOT")
    assert event.addressed is addressed


def test_files_become_attachments(parse):
    url = "https://files.slack.com/files-pri/T1-F01/download/worker.log"
    assert parse("message__file_share").attachments == (
        Attachment("worker.log", "text/plain", url, 812),
        Attachment("file", "application/octet-stream", ""),
    )


def test_a_forwarded_message_is_a_quote(parse):
    quote = Quote("message forwarded from ben", "Disk use is > 90%")
    assert parse("message__forwarded").quotes == (quote,)


def test_a_forwarded_message_brings_its_blocks_and_files(parse):
    leaves = [{"type": "broadcast", "range": "here"}, {"type": "text", "text": " disk is full"}]
    blocks = [
        {"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": leaves}]}
    ]
    log = {"name": "df.log", "mimetype": "text/plain", "url_private_download": "https://a.example"}
    share = {"is_share": True, "text": "Alert", "message_blocks": [{"message": {"blocks": blocks}}]}
    event = parse("message__forwarded", attachments=[share | {"files": [log]}, {"files": 7}])
    assert event.quotes == (Quote("message forwarded from somebody", "@here disk is full"),)
    assert event.attachments == (Attachment("df.log", "text/plain", "https://a.example"),)


def test_another_bots_post_is_read_from_its_blocks_and_attachments(parse):
    event = parse("message__bot_message")
    assert event.sender == Person("B0ALERT", "alerts", is_bot=True)
    assert event.text == "Queue lag\nlag > 60 s\nbilling\nRegion: eu-1"


def test_a_press_says_the_buttons_value_where_the_post_is(parse):
    event = parse("block_actions")
    assert (event.text, event.pressed, event.addressed) == ("approve 7f3a", True, True)
    assert (event.conversation, event.sender.id) == ("slack:T1:C0OPS:1790000000.000100", "U0BEN")


def test_replies_under_a_post_do_not_move_its_buttons_into_their_thread(parse):
    event = parse("block_actions", message={"ts": "1.5", "thread_ts": "1.5"})
    assert event.conversation == "slack:T1:C0OPS"


@pytest.mark.parametrize(
    "changes",
    [{"type": "view_submission"}, {"actions": [{"action_id": "other", "action_ts": "1.5"}]}],
)
def test_other_interactions_are_nothing(parse, changes):
    assert parse("block_actions", **changes) is None


@pytest.mark.parametrize(
    ("line", "text"),
    [
        ("/clear", "/clear"),
        ("/classify restart web", "/classify restart web"),
        ("/turnpost", "/help"),
        ("/turnpost Help", "/help"),
        ("/turnpost /clear", "/clear"),
        ("/turnpost classify a < b", "/classify a < b"),
        ("/turnpost why", "/why"),
        ("/turnpost why is the build red?", "why is the build red?"),
        ("/turnpost clear the cache", "clear the cache"),
    ],
)
def test_slash_commands(fake, slack, line, text):
    event = slack.parse(fake.command(line, fake.conversation(shared=True)))
    assert (event.text, event.conversation, event.addressed) == (text, "slack:T1:C1", True)


def test_the_stop_button_of_an_agent_says_stop(parse):
    event = parse("agent_session_stopped")
    assert (event.text, event.conversation) == ("/stop", "slack:T1:C0OPS:1790000000.000100")


def test_each_use_of_a_command_is_its_own_event(fake, slack):
    assert slack.parse(fake.command("/help")).key != slack.parse(fake.command("/help")).key


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"[]",
        b"{}",
        b"\xff",
        b'{"type": "event_callback"}',
        b"payload=%7B",
        b"a=1&" * 1000,
        b'{"type": "x", "x": ' + b"[" * 2_000_000 + b"]" * 2_000_000 + b"}",
    ],
    ids=lambda body: repr(body[:30]),
)
def test_a_malformed_body_is_a_value_error(slack, body):
    with pytest.raises(ValueError, match=r"\w"):
        slack.parse(Webhook({}, body))


def test_blocks_nested_without_end_are_a_value_error(slack):
    nested = b"[" * 3000 + b"]" * 3000
    body = webhook(load("message__bot_message")).body.replace(b'"Queue lag"', nested)
    with pytest.raises(ValueError, match="nested too deeply"):
        slack.parse(Webhook({}, body))


def slots(value):
    for key in value.keys() if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from slots(value[key])


words = st.from_regex(
    r"type|text|elements|rows|fields|url|style|indent|offset|user_id|link|table|user"
    r"|rich_text_(list|section|quote)|1\.5|<[|@!]>|C:1",
    fullmatch=True,
)
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=9) | words,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=4),
    max_leaves=8,
)


@settings(sharing_fixtures, max_examples=300)
@given(name=st.sampled_from(NAMES), value=json_values, data=st.data())
def test_a_damaged_payload_is_a_sound_event_or_a_value_error(slack, name, value, data):
    payload = load(name)
    places = list(slots(payload))
    parent, key = places[data.draw(st.integers(0, len(places) - 1))]
    parent[key] = value
    try:
        parsed = slack.parse(webhook(payload, name))
    except ValueError:
        return
    if isinstance(parsed, Event):
        assert re.fullmatch(f"slack:{Slack.key_pattern}", parsed.conversation)
        assert msgspec.json.decode(msgspec.json.encode(parsed), type=Event) == parsed


@sharing_fixtures
@given(text=st.text(st.sampled_from("<>&|@#!`;ltgamp UBOT\n")))
def test_typed_text_arrives_as_typed(parse, text):
    escaped = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    event = parse("message__mention", text=escaped)
    assert (event.text, event.addressed) == (text, False)
