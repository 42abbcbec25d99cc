"""Opens a database, and brings its schema up to date."""

from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path

import sqlalchemy as sa

from turnpost.secrets import protect
from turnpost.store.database import Database, StoreError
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
            from turnpost.store.postgres import Postgres

            protect(url.password or "")
            return Postgres(url)
        case _:
            raise StoreError(
                "database_url: write sqlite:///turnpost.db or postgresql://user:password@host/name"
            )


def migrate(database: Database) -> None:
    with database.explaining(), database.migrating() as connection:
        applied = set()
        if sa.inspect(connection).has_table("alembic_version"):
            applied = set(connection.scalars(sa.text("SELECT version_num FROM alembic_version")))
        # Importing alembic would take a fifth of start-up.
        if applied != {REVISION} or not isinstance(database, Sqlite):
            _upgrade(database, connection, applied)


def _upgrade(database: Database, connection: sa.Connection, applied: set[str]) -> None:
    from alembic import command
    from alembic.config import Config
    from alembic.script import ScriptDirectory

    locations = [files("turnpost.migrations") / "versions"]
    if not isinstance(database, Sqlite):
        locations.append(files("procrastinate.contrib.alembic") / "versions")
        connection.commit()
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "turnpost.migrations:")
    config.set_main_option("path_separator", "newline")
    config.set_main_option("version_locations", "\n".join(map(str, locations)).replace("%", "%%"))
    known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
    if unknown := applied - known:
        raise StoreError(
            f"the database {database.label} has schema {min(unknown)}, from a newer release or "
            "another program, and was left untouched; upgrade turnpost or change database_url"
        )
    command.upgrade(config, "heads")
