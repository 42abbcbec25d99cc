"""Everything durable, on SQLite or PostgreSQL, written in group commits."""

from turnpost.store.database import StoreError
from turnpost.store.transaction import Transaction
from turnpost.store.writer import Store

__all__ = ["Store", "StoreError", "Transaction"]
