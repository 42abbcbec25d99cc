"""Tables declared as structs, and statements that are compiled once and run on the bare driver."""

import typing
from collections.abc import Callable
from operator import attrgetter
from typing import Any, ClassVar

import msgspec
import sqlalchemy as sa
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.schema import SchemaItem

metadata = sa.MetaData()

type JsonText = bytes | str
"""Written as the encoder's bytes, which spares decoding and encoding them again. Read as text."""


class _Utf8(sa.Text):
    def bind_expression(self, bindvalue: sa.BindParameter[str]) -> sa.ColumnElement[str]:
        return sa.cast(bindvalue, sa.Text)


_COLUMN_TYPES = {str: sa.Text, JsonText: _Utf8, int: sa.BigInteger, float: sa.Double}


class Row(msgspec.Struct, gc=False):
    table: ClassVar[sa.Table]
    primary_key: ClassVar[Any]
    """Gives a row's key."""


def table[R: Row](
    name: str, *rules: SchemaItem, key: int = 1, small: bool = False
) -> Callable[[type[R]], type[R]]:
    """Declare a row's table. Its first `key` fields are the primary key.

    SQLite keeps `small` rows inside that key's index, which saves a page on every write.
    """

    def declare(row: type[R]) -> type[R]:
        columns: list[sa.Column[Any]] = []
        for position, field in enumerate(msgspec.structs.fields(row)):
            kind, *optional = typing.get_args(field.type) or [field.type]
            column_type = _COLUMN_TYPES[getattr(kind, "__supertype__", kind)]
            columns.append(
                sa.Column(
                    field.name, column_type, primary_key=position < key, nullable=bool(optional)
                )
            )
        row.table = sa.Table(name, metadata, *columns, *rules, sqlite_with_rowid=not small)
        row.primary_key = attrgetter(*row.__struct_fields__[:key])
        return row

    return declare


class Query:
    """A statement about one table. Building and compiling cost ten times as much as running."""

    def __init__(self, row: type[Row], statement: sa.ClauseElement) -> None:
        self.row = row
        self._statement = statement
        self._compiled: dict[str, tuple[str, dict[str, Any], list[str]]] = {}

    def bind(self, dialect: sa.Dialect, values: dict[str, Any]) -> tuple[str, list[Any]]:
        if dialect.name not in self._compiled:
            compiled = typing.cast(SQLCompiler, self._statement.compile(dialect=dialect))
            self._compiled[dialect.name] = (
                compiled.string,
                dict(compiled.params),
                list(compiled.positiontup or ()),
            )
        sql, literals, names = self._compiled[dialect.name]
        return sql, [values[name] if name in values else literals[name] for name in names]


def matching(row: type[Row], *columns: str) -> sa.ColumnElement[bool]:
    """Each of these columns equals the parameter of its name."""
    return sa.and_(*(row.table.c[name] == sa.bindparam(name) for name in columns))
