import time

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from turnpost.adapters.slack import Slack, SlackSettings
from turnpost.contracts.adapter import Webhook
from turnpost.http import Http
from turnpost.testing.slack import FakeSlack


@pytest.mark.parametrize(("age", "expected"), [(0, True), (290, True), (310, False), (-310, False)])
async def test_a_signature_holds_for_five_minutes(fake, slack, age, expected):
    assert slack.verify(fake.message("hello"), time.time() + age) is expected


async def test_a_changed_body_fails(fake, slack):
    webhook = fake.message("hello")
    assert not slack.verify(Webhook(webhook.headers, webhook.body + b" "), time.time())


async def test_another_secret_fails(fake, started):
    slack = await started(signing_secret="another-secret")
    assert not slack.verify(fake.message("hello"), time.time())


def test_without_a_secret_nothing_passes(monkeypatch):
    monkeypatch.setattr("turnpost.testing.slack.SIGNING_SECRET", "")
    slack = Slack(SlackSettings(token="xoxb-1"), Http())
    assert not slack.verify(FakeSlack().message("hello"), time.time())


@given(sent=st.text() | st.just("1790000000"), signature=st.text(st.characters()), body=st.binary())
@example(sent="9" * 5000, signature="v0=00", body=b"")
@example(sent="nan", signature="v0=00", body=b"")
@example(sent="²", signature="v0=00", body=b"")
@example(sent="1790000000", signature="v0=\udcff", body=b"")
def test_any_other_headers_fail_without_an_error(sent, signature, body):
    slack = Slack(SlackSettings(token="xoxb-1", signing_secret="a-secret-of-ours"), Http())
    headers = {"X-Slack-Request-Timestamp": sent, "X-Slack-Signature": signature}
    assert slack.verify(Webhook(headers, body), 1790000000) is False
