import itertools
import time

import pytest

from turnpost.adapters.github import GitHub, GitHubSettings
from turnpost.contracts.adapter import Part
from turnpost.testing.github import FakeGitHub


@pytest.fixture
async def fake():
    async with FakeGitHub() as server:
        yield server


@pytest.fixture
def start(fake, http):
    async def start(app=False, **settings):
        adapter = GitHub(GitHubSettings(**fake.settings(app=app) | settings), http)
        await adapter.start("", {})
        return adapter

    return start


@pytest.fixture
async def github(start):
    return await start()


@pytest.fixture
def event(github, fake):
    return github.parse(fake.message("hello"))


@pytest.fixture
def part(fake):
    serials = itertools.count(1)

    def part(content, origin=None, conversation=None, **fields):
        return Part(
            f"part{next(serials)}",
            conversation or fake.conversation(),
            {"body": content} if isinstance(content, str) else content,
            origin or {},
            time.time(),
            **fields,
        )

    return part
