import json
import re
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlencode

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from turnpost.adapters.github import GitHub
from turnpost.contracts.adapter import Webhook
from turnpost.messages import Person, Quote

FIXTURES = Path(__file__).parent / "fixtures"
one_adapter = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def load(name):
    return name.partition("__")[0], json.loads((FIXTURES / f"{name}.json").read_bytes())


@pytest.mark.parametrize(
    ("name", "conversation", "text"),
    [
        ("issue_comment__created", "pr:acme/shop:7", "why is the build red?\nIt passed on Friday."),
        ("issue_comment__edited", "issue:acme/shop:8", "is this a regression?"),
        ("issues__opened", "issue:acme/shop:9", "The total is off by a cent. Any idea, @turnbot?"),
        ("pull_request__opened", "pr:acme/shop:10", "review this"),
        ("pull_request_review__submitted", "pr:acme/shop:11", "did I miss anything?"),
        ("pull_request_review_comment__created", "pr:acme/shop:12", "can this be negative?"),
    ],
)
def test_a_mention_becomes_an_event(github, fake, name, conversation, text):
    event = github.parse(fake.webhook(*load(name)))
    assert (event.conversation, event.text) == (f"github:{conversation}", text)
    assert (event.chat, event.sender) == ("acme/shop", Person("ana", "Ana"))
    assert (event.addressed, event.private, event.public) == (True, False, False)
    assert re.fullmatch(GitHub.key_pattern, conversation)


@pytest.mark.parametrize(
    "name",
    ["issue_comment__deleted", "issues__edited", "pull_request__synchronize", "label__created"],
)
def test_other_actions_are_ignored(github, fake, name):
    assert github.parse(fake.webhook(*load(name))) is None


@pytest.mark.parametrize(
    ("text", "counts"),
    [
        ("A question (@TurnBot): why?", True),
        ("Ask @turnbot.", True),
        ("**@turnbot** why?", True),
        ("_@turnbot_ why?", True),
        ("- [ ] @turnbot check this", True),
        ("请@turnbot看看", True),
        ("> earlier\n\n@turnbot why?", True),
        ("<details>\n@turnbot why?\n</details>", True),
        ("The <script> tag loads twice. @turnbot why?", True),
        ("No <title> or <style> here.\n\n`@turnbot`", False),
        ("`@turnbot`", False),
        ("<code>@turnbot</code>", False),
        ("```\n@turnbot\n```", False),
        ("    @turnbot", False),
        ("> @turnbot why?", False),
        ("> somebody asked\n@turnbot why", False),
        ("<!-- Write @turnbot for a review -->", False),
        ("[@turnbot](https://example.com)", False),
        ("https://example.com/?to=@turnbot", False),
        ("ops@turnbot", False),
        ("@turnbot.example.com", False),
        ("@turnbot-staging why?", False),
        ("@turnbot2 why?", False),
        ("@turnbot/admins why?", False),
        ("turnbot why?", False),
    ],
)
def test_what_counts_as_a_mention(github, fake, text, counts):
    assert (github.parse(fake.message(text, mention=False)) is not None) == counts


@pytest.mark.parametrize("sender", ["TurnBot", "linter[bot]"])
def test_bots_are_ignored(github, fake, sender):
    assert github.parse(fake.message("hello", sender=sender)) is None


@pytest.mark.parametrize("name", ["@turnbot", "@turnbot[bot]"])
async def test_an_app_answers_to_both_spellings(start, fake, name):
    app = await start(app=True)
    assert app.parse(fake.message(f"\r\n{name} /clear\r\n", mention=False)).text == "/clear"


def test_an_edit_shares_the_key_of_the_original(github, fake):
    kind, payload = load("issue_comment__edited")
    edit = github.parse(fake.webhook(kind, payload))
    assert edit.key == github.parse(fake.webhook(kind, payload | {"action": "created"})).key
    assert github.parse(fake.message("a")).key != github.parse(fake.message("a")).key


@pytest.mark.parametrize(
    "change",
    [{"changes": {"body": {"from": "@turnbot is it?"}}}, {"sender": {"login": "ben"}}],
    ids=["mentioned before", "by somebody else"],
)
def test_other_edits_are_ignored(github, fake, change):
    kind, payload = load("issue_comment__edited")
    assert github.parse(fake.webhook(kind, payload | change)) is None


def test_a_quote_reply_keeps_the_quote_apart_from_the_request(github, fake):
    text = "> Restart it?\r\n>\r\n> > web-1\r\n\r\n@turnbot approve"
    event = github.parse(fake.message(text, mention=False))
    assert event.text == "approve"
    assert event.quotes == (Quote("quoted text", "Restart it?\n\n> web-1"),)


def test_an_outdated_comment_names_the_line_that_it_had(github, fake):
    kind, payload = load("pull_request_review_comment__created")
    payload["comment"] |= {"line": None, "original_line": 2}
    [hunk] = github.parse(fake.webhook(kind, payload)).quotes
    assert hunk.label == "code under discussion, basket.py, formerly line 2"


def test_a_line_comment_quotes_its_hunk(github, fake):
    event = github.parse(fake.webhook(*load("pull_request_review_comment__created")))
    hunk = "@@ -1 +1,2 @@\n total = sum(items)\n+total -= discount"
    assert event.quotes == (Quote("code under discussion, basket.py line 2", hunk),)


@pytest.mark.parametrize("visibility", [{"private": False}, {}])
def test_a_repository_is_public_unless_known_to_be_private(github, fake, visibility):
    kind, payload = load("issue_comment__created")
    payload["repository"] = {"full_name": "acme/shop"} | visibility
    assert github.parse(fake.webhook(kind, payload)).public


def test_a_form_is_read_like_json(github, fake):
    plain = fake.message("is a+b=100%25 & café 🧾 right?")
    form = fake.webhook("issue_comment", urlencode({"payload": plain.body}).encode())
    form.headers["Content-Type"] = "application/x-www-form-urlencoded"
    assert github.parse(form) == github.parse(plain)


async def test_only_signed_webhooks_pass(github, start, fake):
    good = fake.message("hello")
    assert github.verify(good, 0)
    assert not github.verify(Webhook(good.headers, good.body + b" "), 0)
    assert not github.verify(Webhook({}, good.body), 0)
    assert not github.verify(Webhook({"X-Hub-Signature-256": "sha256=\udcff"}, good.body), 0)
    empty_key = "sha256=b613679a0814d9ec772f95d778c35fc5ff1697c493715653c6c712144292c5ad"
    unset = await start(webhook_secret="")
    assert not unset.verify(Webhook({"X-Hub-Signature-256": empty_key}, b""), 0)


@pytest.mark.parametrize(
    "body",
    [b"", b"[]", b"{}", b'{"action": "\xff"}', b'{"x": ' + b"[" * 200_000],
    ids=["empty", "list", "no fields", "not UTF-8", "deep"],
)
def test_malformed_bodies_raise_value_error(github, fake, body):
    with pytest.raises(ValueError, match=r"\w"):
        github.parse(fake.webhook("issue_comment", body))


@pytest.mark.parametrize("name", ["acme/..", "acme/shop/../../user", "acme/shop:1", "acme"])
def test_a_repository_name_cannot_change_a_path(github, fake, name):
    kind, payload = load("issue_comment__created")
    with pytest.raises(ValueError, match="no valid issue"):
        github.parse(fake.webhook(kind, payload | {"repository": {"full_name": name}}))
    assert not re.fullmatch(GitHub.key_pattern, f"pr:{name}:1")


@pytest.mark.parametrize(
    ("unit", "count", "reason"),
    [("x", 300_000, "longer than"), (">", 60_000, "tags of formatting")],
)
def test_text_past_the_limits_is_refused(github, fake, unit, count, reason):
    with pytest.raises(ValueError, match=reason):
        github.parse(fake.message(f"{unit * count} @turnbot", mention=False))


values = st.none() | st.integers() | st.text() | st.sampled_from([[], {}, True, 0.5])


@one_adapter
@given(st.sampled_from(sorted(path.stem for path in FIXTURES.iterdir())), values, st.data())
def test_any_field_may_be_wrong(github, fake, name, wrong, data):
    kind, payload = load(name)
    parent, key = payload, data.draw(st.sampled_from(sorted(payload)))
    while isinstance(parent[key], dict) and data.draw(st.integers(0, 3)):
        parent, key = parent[key], data.draw(st.sampled_from(sorted(parent[key])))
    parent[key] = wrong
    with suppress(ValueError):
        if event := github.parse(fake.webhook(kind, json.dumps(payload).encode())):
            assert re.fullmatch(f"github:{GitHub.key_pattern}", event.conversation)


pieces = ["<", "<![", "<!--", "-->", "<a ", "</a>", "&#", "`", "\n", "> ", "[", "](", "@turnbot"]


@one_adapter
@given(st.lists(st.sampled_from(pieces) | st.text(max_size=3)).map("".join))
def test_a_mention_is_found_before_any_markdown(github, fake, rest):
    assert github.parse(fake.message(f"So, @turnbot?\n\n{rest}", mention=False))
