"""Looks into a database from outside the gateway."""

from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa

from turnpost.store.sql import metadata


@contextmanager
def connected(url):
    address = url.replace("postgresql:", "postgresql+psycopg:")
    with sa.create_engine(address, poolclass=sa.NullPool).begin() as connection:
        yield connection


def contents(url):
    """Every table's rows, by its name."""
    with connected(url) as connection:
        return {
            name: sorted(connection.execute(table.select()))
            for name, table in metadata.tables.items()
        }


def holds(url, text):
    """Whether the text is in a row or, on SQLite, anywhere in the files."""
    if not url.startswith("sqlite"):
        return text in str([tuple(row) for rows in contents(url).values() for row in rows])
    path = Path(sa.make_url(url).database)
    return any(text.encode() in each.read_bytes() for each in path.parent.glob(f"{path.name}*"))
