"""Small facts that replicas share."""

from turnpost.store.rows import Note
from turnpost.store.sql import Query
from turnpost.store.transaction import Transaction

ADMIN = "admin "
"""Opens the key of a paired admin, as in `admin slack:U1`."""

_ALL = Query(Note, Note.table.select())


async def read_all(transaction: Transaction) -> dict[str, Note]:
    return {note.key: note for note in await transaction.select(Note, _ALL)}


async def lead(transaction: Transaction, job: str, replica: str, seconds: float) -> bool:
    """Take or renew, for so long, a job that only one replica may do."""
    leader = await transaction.get(Note, f"leader {job}")
    if leader and leader.value != replica and leader.at > transaction.now:
        return False
    transaction.put(Note(f"leader {job}", replica, transaction.now + seconds))
    return True
