"""What `turnpost doctor` reads from the database: its schema, and who has paired."""

import asyncio
import os

import sqlalchemy as sa

from turnpost.config import Settings
from turnpost.contracts.capabilities import Finding
from turnpost.store import StoreError
from turnpost.store.database import Database
from turnpost.store.notes import ADMIN
from turnpost.store.rows import Note
from turnpost.store.schema import REVISION, applied_revisions, database_at
from turnpost.store.sqlite import Sqlite

_MAY_CREATE = sa.text("SELECT has_schema_privilege(current_schema(), 'CREATE')")
_PAIRED = sa.select(Note.table.c.key).where(Note.table.c.key.startswith(ADMIN))


async def examine_database(settings: Settings) -> list[Finding]:
    database = database_at(settings.database_url, settings.folder)
    try:
        state, paired = await asyncio.to_thread(_read, database)
    finally:
        await database.close()
    findings = [Finding("database", f"{database.label} {state}")]
    for name, section in settings.platforms.items():
        if not (section.allow or section.admins or name in paired):
            fix = f"run `turnpost serve` and send the bot its pairing code, or set {name}.allow"
            findings.append(Finding(f"{name} access", "nobody is allowed yet", fix))
    return findings


def _read(database: Database) -> tuple[str, set[str]]:
    """Its state, and the platforms that have a paired admin."""
    if isinstance(database, Sqlite):
        # SQLite also writes files beside the database.
        folder = next(folder for folder in database.path.parents if folder.exists())
        for path in (folder, database.path):
            if path.exists() and not os.access(path, os.W_OK):
                raise StoreError(f"this user cannot write to {path}")
        if not database.path.exists():
            return "will be created at start-up", set()
    with database.explaining(), database.engine.connect() as connection:
        applied = applied_revisions(connection)
        if REVISION in applied:
            keys = connection.scalars(_PAIRED)
            return "is up to date", {key.removeprefix(ADMIN).partition(":")[0] for key in keys}
        if applied and not any("turnpost_" < revision < REVISION for revision in applied):
            raise StoreError(f"{database.label} is from a newer release or another program")
        if not isinstance(database, Sqlite) and not connection.scalar(_MAY_CREATE):
            raise StoreError(f"the role may not create tables in {database.label}")
        return "gets its tables at start-up", set()
