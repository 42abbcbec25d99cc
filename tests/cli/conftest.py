import asyncio
import os
from unittest.mock import patch

import pytest
from typer.testing import CliRunner

from turnpost.cli import app
from turnpost.testing import FakeGitHub, FakeModel, FakeSlack, FakeTelegram


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    others = {name: value for name, value in os.environ.items() if "TURNPOST_" not in name}
    with patch.dict(os.environ, others, clear=True):
        yield


@pytest.fixture
async def fakes():
    async with (
        FakeGitHub() as github,
        FakeSlack() as slack,
        FakeTelegram() as telegram,
        FakeModel() as model,
    ):
        yield {"github": github, "slack": slack, "telegram": telegram, "model": model}


@pytest.fixture
def turnpost():
    """Runs a command in a thread, so that the fakes can answer it."""

    async def run(*arguments, **options):
        # Logs must not be left pointing at the command's captured stream.
        with patch("turnpost.logs.configure"):
            return await asyncio.to_thread(CliRunner().invoke, app, arguments, **options)

    return run
