"""Takes values as people paste them, and as variables hold them, before they are checked."""

import re
import typing
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import msgspec
from pydantic.fields import FieldInfo

from turnpost.config.shape import Place, inner_section, is_map, is_secret
from turnpost.config.sources import variable_for
from turnpost.contracts.settings import Section

# `docker run --env-file` keeps quotes, and a word processor curls them.
_QUOTED = re.compile(r"""(["'`])(.*)\1|([“‘])(.*)[”’]""", re.DOTALL)
_UNFILLED = re.compile(r"\$\{.*\}|\$[A-Z_][A-Z0-9_]*")
_IN_A_HEADER = re.compile(r"[!-~]*")

type Report = Callable[[Place, str], None]


def tidied(section: type[Section], values: Any, place: Place, report: Report) -> Any:
    if not isinstance(values, dict):
        return values
    return {
        name: _tidy(field, value, (*place, name), report)
        if (field := section.model_fields.get(name))
        else value
        for name, value in values.items()
    }


def secret_from(text: str, place: Place) -> str:
    """Without the spaces and quotes around it. Raises ValueError if it cannot be the secret."""
    secret = text.strip()
    if quoted := _QUOTED.fullmatch(secret):
        secret = (quoted[2] or quoted[4] or "").strip()
    if _UNFILLED.fullmatch(secret):
        raise ValueError(f"it names a variable that was not filled in; set {variable_for(*place)}")
    issued = place[-1] in ("token", "api_key") and place[0] != "server"
    if issued and not _IN_A_HEADER.fullmatch(secret):
        raise ValueError("it holds a space or another stray character; copy it again")
    return secret


def _tidy(field: FieldInfo, value: Any, place: Place, report: Report) -> Any:
    if inner := inner_section(field):
        if is_map(field) and isinstance(value, dict):
            return {name: tidied(inner, value[name], (*place, name), report) for name in value}
        return tidied(inner, value, place, report)
    if not isinstance(value, str):
        return value
    if is_secret(field):
        try:
            return secret_from(value, place)
        except ValueError as error:
            report(place, str(error))
            return field.default
    if typing.get_origin(field.annotation) is tuple:
        # Patterns may hold commas and start with a bracket, so anything but JSON is one item.
        with suppress(ValueError):
            return msgspec.json.decode(value, type=list[str])
        return [value] if value else []
    return value
