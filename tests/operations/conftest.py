import asyncio
import json

import pytest
from structlog.testing import capture_logs
from typer.testing import CliRunner

from turnpost import logs
from turnpost.cli import app
from turnpost.store.schema import database_at, migrate


class Operator:
    """Runs commands in a thread, with connections of their own, beside the test's gateway."""

    def __init__(self, folder):
        self._config = folder / "turnpost.toml"
        self.url = self.use(f"sqlite:///{folder}/turnpost.db")

    def use(self, url):
        self.url = url
        self._config.write_text(f"database_url = {json.dumps(url)}")
        return url

    async def create_store(self):
        database = database_at(self.url, self._config.parent)
        migrate(database)
        await database.close()

    async def attempt(self, *arguments, typed=None):
        command = [*map(str, arguments), "--config", str(self._config)]
        return await asyncio.to_thread(CliRunner().invoke, app, command, input=typed)

    async def run(self, *arguments, typed=None):
        result = await self.attempt(*arguments, typed=typed)
        if result.exception:
            raise AssertionError(result.output) from result.exception
        return result.stdout

    async def records(self, *arguments):
        return [json.loads(line) for line in (await self.run(*arguments)).splitlines()]

    async def refusal(self, *arguments):
        result = await self.attempt(*arguments)
        assert isinstance(result.exception, logs.Explained), result.output
        return str(result.exception)


@pytest.fixture
def operator(tmp_path, monkeypatch):
    # The runner's streams close with each run, and the gateway's log must stay out of them.
    monkeypatch.setattr(logs, "configure", lambda *_: None)
    with capture_logs():
        yield Operator(tmp_path)
