import sys

import pytest

from turnpost.config import validate
from turnpost.contracts.model import NoModel
from turnpost.messages import Event, Person
from turnpost.models import connect
from turnpost.testing.model import FakeModel


@pytest.fixture(autouse=True)
def _isolated(monkeypatch, tmp_path):
    """Agent files leave nothing imported, and embeddings are cached for this test alone."""
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    yield
    for name, module in [*sys.modules.items()]:
        if str(getattr(module, "__dict__", {}).get("__file__")).startswith(str(tmp_path)):
            del sys.modules[name]


@pytest.fixture
async def fake():
    async with FakeModel() as server:
        yield server


@pytest.fixture
def model(fake, http):
    return connect(validate({"model": fake.settings()}).model, http)


@pytest.fixture
def no_model():
    class Unconfigured:
        async def complete(self, prompt):
            raise NoModel

    return Unconfigured()


@pytest.fixture
def said():
    """Makes an event from ana in the Slack channel C1."""

    def event(text, **fields):
        usual = {"key": "k", "conversation": "slack:T1:C1", "sender": Person("U1", "ana")}
        return Event(**usual | fields, chat="C1", text=text)

    return event
