import itertools
import time

import pytest

from turnpost.adapters.slack import Slack, SlackSettings
from turnpost.contracts.adapter import Part
from turnpost.messages import Reply
from turnpost.testing.slack import FakeSlack

COMMANDS = dict.fromkeys(["help", "clear", "why", "classify"], "")


@pytest.fixture
async def fake():
    async with FakeSlack() as server:
        yield server


@pytest.fixture
def started(fake, http):
    async def start(listening=False, **settings):
        adapter = Slack(SlackSettings(**fake.settings(listening) | settings), http)
        await adapter.start("", COMMANDS)
        return adapter

    return start


@pytest.fixture
async def slack(started):
    return await started()


@pytest.fixture
def part(fake):
    serials = itertools.count()

    def make(text="Done.", conversation=None, *, buttons=(), **fields):
        [content] = Slack.render(Reply(text, buttons))
        defaults = {"id": f"part{next(serials)}", "origin": {}, "created_at": time.time()}
        return Part(
            conversation=conversation or fake.conversation(), content=content, **defaults | fields
        )

    return make
