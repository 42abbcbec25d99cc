"""Opens a database, and brings its schema up to date."""

import sqlite3
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from typing import NoReturn

import sqlalchemy as sa

import turnpost.store.rows  # noqa: F401 (declares the tables in `metadata`)
from turnpost.secrets import protect
from turnpost.store.database import Database, StoreError
from turnpost.store.sql import metadata
from turnpost.store.sqlite import Sqlite

REVISION = "turnpost_0001"


def database_at(address: str, folder: Path) -> Database:
    """Connects to nothing yet. A relative SQLite path starts at `folder`."""
    try:
        url = sa.make_url(address)
    except sa.exc.ArgumentError, ValueError:
        url = sa.URL.create("unknown")
    match url.get_backend_name():
        case "sqlite" if url.database and url.database != ":memory:":
            return Sqlite(folder / Path(url.database).expanduser())
        case "postgresql" | "postgres":
            if not find_spec("procrastinate"):
                raise StoreError("database_url: PostgreSQL needs turnpost's extra `postgres`")
            # The rest of the password would be taken for the host, and so appear in messages.
            if "@" in f"{url.host}{url.database}":
                raise StoreError("database_url: write an @ in the password as %40")
            from turnpost.store.postgres import Postgres

            protect(url.password or "")
            return Postgres(url)
        case _:
            raise StoreError(
                "database_url: write sqlite:///turnpost.db or postgresql://user:password@host/name"
            )


def require_store(database: Database, *, current: bool = True) -> None:
    """For commands, which create and migrate nothing: an older gateway may be running on it."""
    hint = "check --config and database_url"
    if isinstance(database, Sqlite) and not database.path.is_file():
        raise StoreError(f"there is no database at {database.label}; {hint}")
    with database.explaining(), database.engine.connect() as connection:
        applied = applied_revisions(connection)
        ours = [revision for revision in applied if revision.startswith("turnpost_")]
        if not ours:
            raise StoreError(f"the database {database.label} has no tables of turnpost's; {hint}")
        if current and max(ours) > REVISION:
            _refuse(database, connection, max(ours))
        if current and max(ours) < REVISION:
            raise StoreError(
                f"the database {database.label} is from an older release; run `turnpost serve` "
                "once to upgrade it"
            )


def migrate(database: Database) -> None:
    with database.explaining(), database.migrating() as connection:
        applied = applied_revisions(connection)
        # Importing alembic would take a fifth of start-up.
        if applied != {REVISION} or not isinstance(database, Sqlite):
            _upgrade(database, connection, applied)


def applied_revisions(connection: sa.Connection) -> set[str]:
    if not sa.inspect(connection).has_table("alembic_version"):
        return set()
    return set(connection.scalars(sa.text("SELECT version_num FROM alembic_version")))


def _upgrade(database: Database, connection: sa.Connection, applied: set[str]) -> None:
    from alembic import command
    from alembic.config import Config
    from alembic.script import ScriptDirectory

    locations = [files("turnpost.migrations") / "versions"]
    if not isinstance(database, Sqlite):
        locations.append(files("procrastinate.contrib.alembic") / "versions")
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "turnpost.migrations:")
    config.set_main_option("path_separator", "newline")
    config.set_main_option("version_locations", "\n".join(map(str, locations)).replace("%", "%%"))
    known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
    if unknown := applied - known:
        _refuse(database, connection, min(unknown))
    tables = sa.inspect(connection).get_table_names()
    if not applied and (taken := metadata.tables.keys() & tables):
        raise StoreError(
            f"the database {database.label} has a table {min(taken)} of another program's, and "
            "was left untouched; change database_url"
        )
    if isinstance(database, Sqlite):
        command.upgrade(config, "heads")
    elif applied:
        connection.commit()  # procrastinate's revisions must run outside a transaction
        command.upgrade(config, "heads")
    else:
        # Its schema as one script, so that a kill during the first start leaves nothing behind.
        from procrastinate.schema import SchemaManager

        command.upgrade(config, REVISION)
        connection.exec_driver_sql(SchemaManager.get_schema().replace("%", "%%"))
        command.stamp(config, "procrastinate@head")


def _refuse(database: Database, connection: sa.Connection, revision: str) -> NoReturn:
    if isinstance(driver := connection.connection.driver_connection, sqlite3.Connection):
        # Or closing it would fold a leftover write-ahead log into the file.
        driver.setconfig(sqlite3.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE)
    raise StoreError(
        f"the database {database.label} has schema {revision}, from a newer release or "
        "another program, and was left untouched; upgrade turnpost or change database_url"
    )
