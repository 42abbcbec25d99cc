"""Checks the settings, and says what to do about each one that is wrong."""

import difflib
import re
from collections.abc import Iterator, Mapping
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path

from pydantic import SecretStr, ValidationError
from pydantic_core import ErrorDetails

from turnpost.config import shape, sources
from turnpost.config.pasted import tidied
from turnpost.config.settings import Settings
from turnpost.config.shape import ANY_NAME, DERIVED, Place
from turnpost.config.sources import DEFAULT_FILE, ConfigError, Origins, variable_for
from turnpost.contracts.adapter import AnyAdapter
from turnpost.contracts.settings import PlatformSettings, Section
from turnpost.messages import Json
from turnpost.secrets import redact

_NO_ORIGINS: Origins = {}
_AS_LIST = 'write a list, as in ["one", "two"]'
_NOT_ONE_ID = re.compile(r"""[\s,;"'“”‘’]""")


@cache
def installed_platforms() -> Mapping[str, EntryPoint]:
    return {point.name: point for point in entry_points(group="turnpost.adapters")}


def adapter_type(platform: str) -> type[AnyAdapter]:
    """Imports the platform's SDK."""
    loaded: type[AnyAdapter] = installed_platforms()[platform].load()
    return loaded


def load(path: Path | str = DEFAULT_FILE) -> Settings:
    tree, origins = sources.read(Path(path))
    return validate(tree, Path(path).parent, origins)


def validate(tree: Json, folder: Path = Path(), origins: Origins = _NO_ORIGINS) -> Settings:
    problems: dict[Place, str] = {
        (name,): "unknown setting; remove it" for name in DERIVED if name in tree
    }

    def check[S: Section](section: type[S], values: object, *place: str) -> S | None:
        values = tidied(section, values, place, problems.__setitem__)
        try:
            return section.model_validate(values, context={"folder": folder.absolute()})
        except ValidationError as error:
            problems.update(explain(error, place, origins))
            return None

    platforms = {
        name: section
        for name in tree
        if name in installed_platforms()
        and (section := check(adapter_type(name).settings_type, tree[name], name))
    }
    for name, section in platforms.items():
        problems.update(_slips(name, section))
    own = {name: tree[name] for name in tree if name not in (*installed_platforms(), *DERIVED)}
    settings = check(Settings, own)
    if problems or settings is None:
        raise ConfigError(describe(problems, origins))
    enabled = {name: section for name, section in platforms.items() if section.enabled}
    return settings.model_copy(update={"platforms": enabled})


def explain(
    error: ValidationError, section: Place, origins: Origins = _NO_ORIGINS
) -> dict[Place, str]:
    """The fix for each setting. The values are left out, since they may be secrets."""
    problems = {}
    for problem in error.errors():
        place = (*section, *(step for step in problem["loc"] if isinstance(step, str)))
        problems[place] = _fix(place, problem, place in origins)
    return problems


def describe(problems: Mapping[Place, str], origins: Origins = _NO_ORIGINS) -> str:
    lines = []
    for place, fix in problems.items():
        variable = origins.get(place)
        lines.append(f"{'.'.join(place)}: {fix}" + (f" (from {variable})" if variable else ""))
    return redact("\n".join(lines))


def _slips(name: str, section: PlatformSettings) -> Iterator[tuple[Place, str]]:
    """Mistakes that would otherwise leave a platform off, or a person on no list, in silence."""
    secrets = [setting for setting, value in section if isinstance(value, SecretStr) and value]
    if secrets and not section.enabled and "token" not in section.model_fields_set:
        fix = f'set {variable_for(name, "token")}, or write token = "" to keep {name} off'
        yield (name, "token"), f"missing, though {name}.{secrets[0]} is set; {fix}"
    for setting in ("allow", "deny", "admins", "listen"):
        if any(map(_NOT_ONE_ID.search, getattr(section, setting))):
            yield (name, setting), f"an entry holds a space, a comma or a quote; {_AS_LIST}"


def _fix(place: Place, problem: ErrorDetails, from_variable: bool) -> str:
    match problem["type"]:
        case "extra_forbidden":
            return f"unknown setting; {_instead_of(place, from_variable)}"
        case "missing":
            return "missing; add it"
        case "dict_type" if len(place) == 1:
            return f"write [{place[0]}.NAME] for each, with its settings below"
        case "model_type" | "dict_type":
            return f"this is a section; write [{'.'.join(place)}] with its settings below"
        case "tuple_type":
            return _AS_LIST
        case "value_error" if isinstance(problem["input"], str) and "JSON" in problem["msg"]:
            return _AS_LIST
        case "string_too_short":
            return "it is empty; give it a value"
        case "string_type":
            return 'write text, as in "this"'
        case "int_parsing" | "int_type" | "int_from_float":
            return "write a whole number, in digits alone"
        case "float_parsing" | "float_type":
            return "write a number, as in 1.5"
        case "bool_parsing" | "bool_type":
            return "write true or false"
        case "zoneinfo_str" | "zoneinfo_type":
            return 'write the name of a time zone, as in "Europe/Berlin"'
        case _:
            return problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")


def _instead_of(place: Place, from_variable: bool) -> str:
    *section, name = (*place[:-1], place[-1].lower())
    known = list(dict(shape.fields(Settings)))
    for platform in installed_platforms():
        known += [
            each for each, _ in shape.fields(adapter_type(platform).settings_type, (platform,))
        ]

    def within(other: Place) -> bool:
        steps = zip(section, other, strict=False)
        return len(other) > len(section) and all(b in (a, ANY_NAME) for a, b in steps)

    def spelled(other: Place) -> str:
        return variable_for(*other) if from_variable else ".".join(other)

    neighbours = list(dict.fromkeys(other[len(section)] for other in known if within(other)))
    elsewhere = [other for other in known if name in (other[-1], "_".join(other))]
    close = difflib.get_close_matches(name, neighbours, n=1)
    if section and (name,) in elsewhere and not from_variable:
        return "move it above the first [section]"
    if elsewhere and not ((section and close) or close == [f"{name}s"]):
        return f"did you mean {' or '.join(map(spelled, elsewhere))}?"
    if close:
        return f"did you mean {close[0]}?"
    return f"remove it, or use one of {', '.join(neighbours)}"
