"""Test agents against a real gateway, with the platforms and the model faked on loopback."""

from turnpost.testing.github import FakeGitHub
from turnpost.testing.harness import Harness
from turnpost.testing.model import Answer, FakeModel
from turnpost.testing.platform import FakePlatform, Post
from turnpost.testing.slack import FakeSlack
from turnpost.testing.telegram import FakeTelegram

__all__ = [
    "Answer",
    "FakeGitHub",
    "FakeModel",
    "FakePlatform",
    "FakeSlack",
    "FakeTelegram",
    "Harness",
    "Post",
]
