"""Copies a SQLite store: to another file, or into PostgreSQL."""

from pathlib import Path
from tempfile import TemporaryDirectory

import sqlalchemy as sa

from turnpost.store.database import Database, StoreError
from turnpost.store.schema import migrate
from turnpost.store.sql import metadata
from turnpost.store.sqlite import Sqlite


def back_up(database: Database, file: Path) -> None:
    """A snapshot, taken while writers carry on. The file appears only once it is whole."""
    if not isinstance(database, Sqlite):
        raise StoreError(f"{database.label} is a PostgreSQL database; back it up with pg_dump")
    if file.exists(follow_symlinks=False):
        raise StoreError(f"{file} exists, and a backup overwrites nothing; name a new file")
    try:
        with TemporaryDirectory(prefix=".turnpost-backup-", dir=file.parent) as folder:
            (draft := Path(folder, "backup")).touch(0o600)
            with database.explaining(), database.engine.connect() as connection:
                connection.exec_driver_sql("VACUUM INTO ?", (str(draft),))
            file.touch(0o600, exist_ok=False)  # it may have appeared in the meantime
            draft.replace(file)
    except OSError as error:
        raise StoreError(f"cannot write {file}: {error.strerror}") from None


def move(source: Database, target: Database) -> int:
    """Copy every table in one transaction, and count the rows. The source is left as it is."""
    if not isinstance(source, Sqlite):
        raise StoreError(f"{source.label} is a PostgreSQL database already")
    with source.reserved(), source.explaining(), source.migrating() as reader:
        migrate(target)
        with target.explaining(), target.engine.begin() as writer:
            tables = metadata.sorted_tables
            writer.exec_driver_sql(f"LOCK TABLE {', '.join(table.name for table in tables)}")
            for table in tables:
                if writer.execute(table.select().limit(1)).first():
                    raise StoreError(
                        f"{target.label} already has rows in its table {table.name}, and was left "
                        "untouched; name an empty database"
                    )
            return sum(_copy(table, reader, writer) for table in tables)


def _copy(table: sa.Table, reader: sa.Connection, writer: sa.Connection) -> int:
    import psycopg

    connection, count = writer.connection.driver_connection, 0
    assert isinstance(connection, psycopg.Connection)
    columns = ", ".join(f'"{column.name}"' for column in table.c)
    try:
        with connection.cursor().copy(f"COPY {table.name} ({columns}) FROM STDIN") as copy:
            for row in reader.execute(table.select()):
                copy.write_row(row)
                count += 1
    except (psycopg.DataError, psycopg.IntegrityError, UnicodeError) as error:
        # Not the error's own words, which quote the row.
        raise StoreError(
            f"PostgreSQL refused a row of the table {table.name} ({type(error).__name__}), so "
            "nothing was moved; check that the new database's encoding is UTF8"
        ) from None
    return count
