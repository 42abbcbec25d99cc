"""Alembic revisions, run at start-up."""
