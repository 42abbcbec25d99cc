"""What the settings classes say of themselves: their names, and the kind of each setting."""

import typing
from collections.abc import Iterator, Mapping

from pydantic import SecretStr
from pydantic.fields import FieldInfo

from turnpost.contracts.settings import Section

DERIVED = ("platforms", "folder")
"""Fields that loading fills in, and that no file can set."""
ANY_NAME = "NAME"
"""Stands for the user's own name for a table, as in `agents.NAME`."""

type Place = tuple[str, ...]


def fields(section: type[Section], place: Place = ()) -> Iterator[tuple[Place, FieldInfo]]:
    """Every setting, those of inner sections included."""
    for name, field in section.model_fields.items():
        if name in DERIVED:
            continue
        if inner := inner_section(field):
            yield from fields(inner, (*place, name, ANY_NAME) if is_map(field) else (*place, name))
        else:
            yield (*place, name), field


def inner_section(field: FieldInfo) -> type[Section] | None:
    options = (field.annotation, *typing.get_args(field.annotation))
    return next((o for o in options if isinstance(o, type) and issubclass(o, Section)), None)


def is_map(field: FieldInfo) -> bool:
    return typing.get_origin(field.annotation) is Mapping


def is_secret(field: FieldInfo | None) -> bool:
    return field is not None and isinstance(field.default, SecretStr)
