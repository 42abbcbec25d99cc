"""Pages of rows, newest first. Each names its last row, so new rows shift no later page."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import sqlalchemy as sa

from turnpost.console.visit import BadRequest, Visit
from turnpost.store import Store

PAGE_ROWS = 30


class Cursor(NamedTuple):
    at: float
    tie: str = ""
    """Orders the rows of one commit, which share their time."""

    @classmethod
    def of(cls, visit: Visit) -> Self | None:
        if not (text := visit.text("before")):
            return None
        at, _, tie = text.partition("_")
        try:
            if 0 <= float(at) < 2**33:
                return cls(float(at), tie)
        except ValueError:
            pass
        raise BadRequest("“before” does not name a place in this list.")

    def __str__(self) -> str:
        return f"{self.at!r}_{self.tie}"


class Page(NamedTuple):
    rows: Sequence[Any]
    older: Cursor | None


class Listing(NamedTuple):
    statement: sa.Select[*tuple[Any, ...]]
    at: sa.ColumnElement[float]
    tie: sa.ColumnElement[str]

    def where(self, *conditions: sa.ColumnElement[bool]) -> Listing:
        return self._replace(statement=self.statement.where(*conditions))

    async def page(self, store: Store, before: Cursor | None, size: int = PAGE_ROWS) -> Page:
        at, tie = self.at, self.tie
        statement = self.statement.add_columns(at.label("place"), tie.label("tie"))
        if before:
            statement = statement.where(at <= before.at, (at < before.at) | (tie < before.tie))
        rows = await store.read(statement.order_by(at.desc(), tie.desc()).limit(size + 1))
        if len(rows) <= size:
            return Page(rows, None)
        return Page(rows[:size], Cursor(rows[size - 1].place, rows[size - 1].tie))
