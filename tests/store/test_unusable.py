"""A database that cannot be used is named with the cause, and left as it is."""

import shutil
import sqlite3
from contextlib import closing

import pytest
import sqlalchemy as sa
from postgres import free_port
from store.rummage import connected, contents

from turnpost.store import StoreError
from turnpost.store.rows import Note

NEWER = "UPDATE alembic_version SET version_num = 'turnpost_9999' WHERE version_num LIKE 'turn%'"


async def put_note(transaction):
    transaction.put(Note("key", "value", 1))


async def use(store):
    async with store:
        await store.write(put_note)


@pytest.fixture
async def filled(store_at, file_url):
    await use(store_at(file_url))


async def test_a_newer_release_is_refused(store_at, database_url):
    await use(store_at(database_url))
    with connected(database_url) as connection:
        connection.execute(sa.text(NEWER))
    before = contents(database_url)
    with pytest.raises(StoreError, match="turnpost_9999, from a newer release"):
        await use(store_at(database_url))
    assert contents(database_url) == before


@pytest.mark.parametrize("killed", [False, True])
async def test_a_newer_releases_file_keeps_every_byte(filled, store_at, file, tmp_path, killed):
    copy = tmp_path / "newer"
    copy.mkdir()
    with closing(sqlite3.connect(file, autocommit=True)) as connection:
        connection.execute(NEWER)
        if not killed:
            connection.close()
        for each in tmp_path.glob("turnpost.db*"):
            shutil.copy(each, copy)
    before = {each: each.read_bytes() for each in copy.iterdir() if each.suffix != ".db-shm"}
    with pytest.raises(StoreError, match="newer release"):
        await use(store_at(f"sqlite:///{copy / file.name}"))
    assert {each: each.read_bytes() for each in before} == before


async def test_another_programs_tables_are_left_alone(store_at, database_url):
    with connected(database_url) as connection:
        connection.execute(sa.text("CREATE TABLE notes (body TEXT)"))
    with pytest.raises(StoreError, match="table notes of another program's"):
        await use(store_at(database_url))
    with connected(database_url) as connection:
        assert sa.inspect(connection).get_table_names() == ["notes"]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda good: b"my diary\n" * 100, "not a database"),
        (lambda good: good[:6000], "malformed"),
        (lambda good: good[:4096] + b"\xff" * (len(good) - 4096), "malformed"),
        # A write version above 2 makes SQLite read only. Unlike a file mode, it binds root too.
        (lambda good: good[:18] + b"\x03" + good[19:], "readonly"),
    ],
    ids=["text", "truncated", "overwritten", "read-only"],
)
async def test_a_bad_file(filled, store_at, file, file_url, damage, cause):
    file.write_bytes(damaged := damage(file.read_bytes()))
    with pytest.raises(StoreError, match=f"{file.name}: .*{cause}"):
        await use(store_at(file_url))
    assert file.read_bytes() == damaged


async def test_a_locked_file(filled, store_at, file, file_url):
    before, store = file.read_bytes(), store_at(file_url)
    impatient = "PRAGMA busy_timeout = 0"
    sa.event.listen(store.database.engine, "connect", lambda driver, _: driver.execute(impatient))
    with closing(sqlite3.connect(file, autocommit=True)) as other:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(StoreError, match="database is locked"):
            await use(store)
    assert file.read_bytes() == before


async def test_a_folder_that_cannot_be_made(filled, store_at, file):
    with pytest.raises(StoreError, match=r"cannot create the database .*below\.db: "):
        await use(store_at(f"sqlite:///{file}/below.db"))


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("postgresql://postgres:sesame@127.0.0.1:{closed}/postgres", "refused"),
        ("postgresql://postgres@127.0.0.1:{closed}/postgres?password=sesame", "refused"),
        ("postgresql://postgres:sesame@127.0.0.1:{port}/absent", '"absent" does not exist'),
        ("postgresql://nobody:sesame@127.0.0.1:{port}/postgres", '"nobody" does not exist'),
        ("postgresql://postgres:open@sesame@127.0.0.1:{closed}/postgres", "%40"),
        ("postgresql://postgres:sesame/postgres", "write sqlite:///"),
        ("mysql://root:sesame@127.0.0.1:{closed}/turnpost", "write sqlite:///"),
        (
            "postgresql://postgres:sesame@127.0.0.1:{port}/postgres"
            "?options=-c default_transaction_read_only=on",
            "read-only",
        ),
    ],
)
async def test_an_unusable_server(store_at, postgres_server, url, cause):
    with pytest.raises(StoreError, match=cause) as raised:
        await use(store_at(url.format(port=postgres_server.port, closed=free_port())))
    assert "sesame" not in str(raised.value)
