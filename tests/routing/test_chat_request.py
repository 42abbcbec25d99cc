import json

import pytest

from turnpost.contracts.agent import Agent
from turnpost.messages import Message, Person
from turnpost.routing import parse_chat_request


def parse(*messages, **fields):
    return parse_chat_request(json.dumps({"messages": messages} | fields).encode(), "turnbot")


def user(text):
    return {"role": "user", "content": text, "user": {"name": "ana", "id": "U1"}}


def test_only_this_bot_is_the_assistant():
    event, history = parse(
        {"role": "assistant", "content": "mine", "agent": {"name": "TurnBot", "id": "B1"}},
        {"role": "assistant", "content": "mine too"},
        {"role": "assistant", "content": "theirs", "agent": {"name": "ci", "id": 2}},
        user("@turnbot: go on"),
    )
    assert history == [
        Message("assistant", "mine"),
        Message("assistant", "mine too"),
        Message("user", "theirs", Person("2", "ci", is_bot=True)),
    ]
    assert (event.text, event.private, event.conversation) == ("go on", True, "api:chat")


@pytest.mark.parametrize(
    ("text", "addressed", "for_another"),
    [
        ("what now (@TURNBOT)?", True, False),
        ("@bo ask @turnbot.", True, False),
        ("@bo look", False, True),
        ("@here look", False, False),
        ("@turnbot-dev look", False, True),
        ("mail a@turnbot.example or see example.com/@turnbot", False, False),
        ("```\n@turnbot\n```", False, False),
    ],
)
def test_mentions_are_read_from_the_text(text, addressed, for_another):
    event, _ = parse(user(text), source="slack")
    assert (event.addressed, event.for_another, event.private) == (addressed, for_another, False)


def test_a_caller_cannot_pass_for_a_platforms_user():
    event, _ = parse(user("hi"), source="slack")
    assert not Agent(allow=["slack:U1", "slack:*"]).is_offered(event)
    assert Agent(allow=["api:chat"]).is_offered(event)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"hello", "malformed"),
        (b"{}", "missing required field `messages`"),
        (b'{"messages": []}', "length >= 1"),
        (b'{"messages": [{"role": "user", "content": 1}]}', r"messages\[0\].content"),
        (b'{"messages": [{"role": "assistant", "content": ""}]}', 'role "user"'),
        (b'{"x": ' + b"[" * 1_000_000, "nested too deeply"),
        (b" " * 5_000_000, "larger than 4 MiB"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_request_names_the_cause(body, cause):
    with pytest.raises(ValueError, match=cause):
        parse_chat_request(body, "turnbot")
