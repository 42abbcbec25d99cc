"""A real PostgreSQL server of the tests' own, on loopback."""

import itertools
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psycopg

_numbers = itertools.count()


def programs():
    """The folder that has initdb: Debian's, the one that `make test` fetches, or on PATH."""
    root = Path(__file__).parents[1]
    found = [
        *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True),
        *root.glob(".tools/postgres/bin/initdb"),
        *filter(None, [shutil.which("initdb")]),
    ]
    assert found, "PostgreSQL is not installed; `make test` installs it"
    return Path(found[0]).resolve().parent


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Server:
    def __init__(self, folder, durable):
        self.port = free_port()
        self._folder = folder
        self._options = f"-p {self.port} -h 127.0.0.1 -k '' -c fsync={durable}"
        # PostgreSQL refuses to run as root.
        self._user = "nobody" if os.geteuid() == 0 else None
        if self._user:
            shutil.chown(folder, self._user)
        self._run("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C", "-N")

    def start(self):
        self._run("pg_ctl", "start", "-w", "-l", f"{self._folder}/log", "-o", self._options)

    def stop(self):
        self._run("pg_ctl", "stop", "-m", "immediate")

    def new_database(self):
        name, server = f"test{next(_numbers)}", f"postgresql://postgres@127.0.0.1:{self.port}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"

    def _run(self, program, *arguments):
        command = [programs() / program, *arguments, "-D", f"{self._folder}/data"]
        subprocess.run(command, user=self._user, cwd="/", check=True, stdout=subprocess.DEVNULL)


@contextmanager
def running(*, durable=False):
    with tempfile.TemporaryDirectory() as folder:
        server = Server(folder, durable)
        server.start()
        try:
            yield server
        finally:
            server.stop()
