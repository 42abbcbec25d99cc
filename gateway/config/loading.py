"""Checks the settings, and says what to do about each one that is wrong."""

import difflib
import typing
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from turnpost.config import sources
from turnpost.config.settings import Settings
from turnpost.config.sources import DEFAULT_FILE, ConfigError
from turnpost.contracts.adapter import AnyAdapter
from turnpost.contracts.settings import Section
from turnpost.messages import Json

_DERIVED = ("platforms", "folder")


@cache
def installed_platforms() -> Mapping[str, EntryPoint]:
    return {point.name: point for point in entry_points(group="turnpost.adapters")}


def adapter_type(platform: str) -> type[AnyAdapter]:
    """Imports the platform's SDK."""
    loaded: type[AnyAdapter] = installed_platforms()[platform].load()
    return loaded


def load(path: Path | str = DEFAULT_FILE) -> Settings:
    return validate(sources.read(Path(path)), Path(path).parent)


def validate(tree: Json, folder: Path = Path()) -> Settings:
    problems = [f"{name}: unknown setting; remove it" for name in _DERIVED if name in tree]

    def check[S: Section](section: type[S], values: object, *place: str) -> S | None:
        try:
            return section.model_validate(values, context={"folder": folder.absolute()})
        except ValidationError as error:
            problems.extend(_explain(section, place, problem) for problem in error.errors())
            return None

    platforms = {
        name: check(adapter_type(name).settings_type, values, name)
        for name, values in tree.items()
        if name in installed_platforms()
    }
    settings = check(Settings, {name: tree[name] for name in tree if name not in platforms})
    if problems or settings is None:
        raise ConfigError("\n".join(problems))
    enabled = {name: section for name, section in platforms.items() if section and section.enabled}
    return settings.model_copy(update={"platforms": enabled})


def _explain(section: type[Section], place: tuple[str, ...], problem: ErrorDetails) -> str:
    # The value is left out, since it may be a secret.
    path = [step for step in problem["loc"] if isinstance(step, str)]
    name = ".".join([*place, *path])
    match problem["type"]:
        case "extra_forbidden":
            known = [*_names_at(section, path[:-1])]
            if not place and len(path) == 1:
                known += installed_platforms()
            if close := difflib.get_close_matches(path[-1].lower(), known, n=1):
                return f"{name}: unknown setting; did you mean {close[0]}?"
            return f"{name}: unknown setting; remove it, or use one of {', '.join(known)}"
        case "missing":
            return f"{name}: missing; add it"
        case "model_type" | "dict_type":
            return f"{name}: this is a section; write [{name}] with its settings below"
        case "tuple_type":
            return f'{name}: write a list, as in ["one", "two"]'
        case _:
            return f"{name}: {problem['msg'].removeprefix('Value error, ')}"


def _names_at(section: type[Section], path: Iterable[str]) -> Iterable[str]:
    steps = iter(path)
    for step in steps:
        annotation = section.model_fields[step].annotation
        if typing.get_origin(annotation) is Mapping:
            next(steps)  # the user's own name for the table
        options = (annotation, *typing.get_args(annotation))
        section = next(o for o in options if isinstance(o, type) and issubclass(o, Section))
    return (name for name in section.model_fields if name not in _DERIVED)
