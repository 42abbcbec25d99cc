import asyncio
import shutil
import sqlite3
import subprocess
import sys
from contextlib import asynccontextmanager, closing, suppress
from json import dumps
from os import kill
from pathlib import Path
from signal import SIGKILL

import pytest
import trustme

from turnpost import Agent, delivery, tool
from turnpost.orchestrator import progress
from turnpost.store.schema import migrate
from turnpost.store.sqlite import Sqlite
from turnpost.testing.server import PATIENCE


@pytest.fixture(scope="session")
def prepared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prepared")
    migrate(database := Sqlite(folder / "turnpost.db"))
    database.engine.dispose()
    trustme.CA().cert_pem.write_to_path(folder / "one.pem")
    return folder


@pytest.fixture(autouse=True)
def quick(prepared, tmp_path, monkeypatch):
    """Migrating, loading the system's certificates and backing off would take most of the time."""
    shutil.copy(prepared / "turnpost.db", tmp_path)
    monkeypatch.setenv("SSL_CERT_FILE", str(prepared / "one.pem"))
    monkeypatch.setattr(delivery, "FIRST_PAUSE", 0.005)
    monkeypatch.setattr(delivery, "LONGEST_PAUSE", 0.02)
    monkeypatch.setattr(progress, "SLOW_SECONDS", 60)  # or a busy machine would change the posts


@pytest.fixture(params=["telegram", "slack"])
def chat_platform(request):
    """Those that have private chats, buttons, files and streaming."""
    return request.param


@pytest.fixture
def on_postgres(postgres_server):
    return {"database_url": postgres_server.new_database()}


@pytest.fixture
def on_disk(tmp_path):
    """Whether a text is anywhere in the SQLite files."""

    def on_disk(text):
        # From another process: closing the file in this one would drop SQLite's locks.
        search = ["grep", "-qF", text, *tmp_path.glob("turnpost.db*")]
        return subprocess.run(search).returncode == 0

    return on_disk


@pytest.fixture
def sql(tmp_path):
    def sql(statement):
        with closing(sqlite3.connect(tmp_path / "turnpost.db", autocommit=True)) as connection:
            return connection.execute(statement).fetchall()

    return sql


@pytest.fixture
def eventually():
    """For conditions that no fake announces."""

    async def eventually(condition):
        async with asyncio.timeout(PATIENCE):
            while not (result := condition()):  # noqa: ASYNC110
                await asyncio.sleep(0.005)
        return result

    return eventually


@pytest.fixture
def restarted():
    return []


@pytest.fixture
def ops(restarted):
    @tool(description="Restart a service", requires_approval=True)
    async def restart(name: str) -> str:
        restarted.append(name)
        return f"{name[:20]} is up"

    return Agent(name="ops", tools=[restart])


class Process:
    def __init__(self, nursery, pid):
        self._nursery, self.pid = nursery, pid
        self.status = None

    def signal(self, number):
        kill(self.pid, number)

    def alive(self):
        try:
            self.signal(0)
        except ProcessLookupError:
            return False
        return True

    async def ended(self):
        """Its exit status, or minus the signal that killed it."""
        if self.status is None:
            self.status = int(await asyncio.to_thread(self._nursery.stdout.readline))
        return self.status


@pytest.fixture(scope="session")
def nursery():
    command = [sys.executable, Path(__file__).with_name("nursery.py")]
    with subprocess.Popen(command, stdin=-1, stdout=-1, text=True, bufsize=1) as nursery:
        yield nursery


@pytest.fixture
def real_process(nursery, tmp_path):
    """`async with real_process(bot)` runs the harness's gateway in a process of its own."""

    @asynccontextmanager
    async def real_process(bot, **fate):
        await bot.stop()
        print(dumps([str(tmp_path), bot.settings(), fate]), file=nursery.stdin)
        pid, bot.url = (await asyncio.to_thread(nursery.stdout.readline)).split()
        process = Process(nursery, int(pid))
        try:
            yield process
        finally:
            if process.status is None:
                with suppress(ProcessLookupError):
                    process.signal(SIGKILL)
                await process.ended()

    return real_process
