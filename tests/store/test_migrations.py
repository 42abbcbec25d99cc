"""Migrations yield the declared tables, and carry every earlier release's work along."""

import asyncio
import re
import sqlite3
from collections import Counter
from contextlib import closing

import pytest
import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.script import ScriptDirectory
from store.filling import FIXTURES, LASTING, check_that_it_resumes, ops_agent
from store.rummage import connected, contents

from turnpost.store.schema import REVISION
from turnpost.store.sql import metadata


def alembic_config(connection=None):
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "turnpost.migrations:")
    return config


REVISIONS = [
    each.revision for each in ScriptDirectory.from_config(alembic_config()).walk_revisions()
]


def described(connection):
    inspector = sa.inspect(connection)

    def indexes(table):
        return [
            index | {"dialect_options": [*map(str, index.get("dialect_options", {}).values())]}
            for index in inspector.get_indexes(table)
        ]

    return {
        table: (
            [column | {"type": str(column["type"])} for column in inspector.get_columns(table)],
            inspector.get_pk_constraint(table),
            inspector.get_unique_constraints(table),
            inspector.get_check_constraints(table),
            inspector.get_foreign_keys(table),
            inspector.get_table_options(table),
            indexes(table),
        )
        for table in inspector.get_table_names()
        if not table.startswith(("alembic_", "procrastinate_"))
    }


async def test_two_replicas_migrating_at_once_yield_the_declared_tables(store_at, database_url):
    async def start():
        async with store_at(database_url):
            pass

    await asyncio.gather(start(), start())
    with connected(database_url) as connection:
        migrated = described(connection)
        metadata.drop_all(connection)
        metadata.create_all(connection)
        assert migrated == described(connection)


def test_the_store_knows_the_latest_revision_and_each_has_a_fixture():
    # Commands tell newer from older by comparing the names.
    assert REVISIONS[0] == REVISION == max(REVISIONS)
    kept = {fixture.stem for fixture in FIXTURES.glob("*.sql")}
    assert kept == set(REVISIONS), "run tests/store/filling.py to keep one of the latest"


def load(revision, url):
    """Returns how many rows each table got."""
    dump = (FIXTURES / f"{revision}.sql").read_text(encoding="utf-8")
    inserts = re.findall(r'^(INSERT INTO "(?!alembic)(\w+)".*);$', dump, re.MULTILINE)
    if url.startswith("sqlite"):
        with closing(sqlite3.connect(sa.make_url(url).database)) as connection:
            connection.executescript(dump)
    else:
        with connected(url) as connection:
            command.upgrade(alembic_config(connection), revision)
            for insert, _ in inserts:
                connection.exec_driver_sql(insert.replace("%", "%%"))
    return Counter(table for _, table in inserts)


@pytest.mark.parametrize("revision", REVISIONS)
async def test_a_filled_database_opens_whole_and_resumes(harness, store_at, database_url, revision):
    loaded = load(revision, database_url)
    async with store_at(database_url):
        assert {name: len(rows) for name, rows in contents(database_url).items() if rows} == loaded
    agent, restarted = ops_agent()
    async with harness(agent, config=LASTING | {"database_url": database_url}) as bot:
        await check_that_it_resumes(bot, restarted)
