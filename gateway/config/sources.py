"""Reads the config file, `.env` and the environment into one tree of plain values."""

import io
import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path

from dotenv.parser import parse_stream

from turnpost.config.shape import Place
from turnpost.logs import Explained
from turnpost.messages import Json

DEFAULT_FILE = Path("turnpost.toml")
PREFIX = "TURNPOST_"
REFERENCE = re.compile(r"\$\{(\w+)\}")

# Kubernetes sets these for each service, such as one named turnpost or turnpost-db.
_SERVICE_LINK = re.compile(
    r"_SERVICE_(HOST|PORT(_\w+)?)=|_PORT_\d+_(TCP|UDP|SCTP)(_\w+)?=|_PORT=(tcp|udp|sctp)://"
)
# Blank, it turns its platform off.
_PLATFORM_TOKEN = re.compile(rf"{PREFIX}(?!SERVER__)(?:[^_]+_)+_TOKEN", re.IGNORECASE)
_TOML_FIXES = {
    r"Unescaped|hex value|escaped character": "Put text that has backslashes in 'single quotes'.",
    r"twice|overwrite|redefine": "Write each section and setting once.",
    r"array": 'Write a list as ["one", "two"].',
    r"": 'Write settings as name = "text", with straight quotes.',
}

type Origins = Mapping[Place, str]
"""The variable behind each setting that came from one."""


class ConfigError(Explained):
    """Start-up cannot go on. The message names the setting or file, and the fix."""


def read(path: Path) -> tuple[Json, Origins]:
    tree = read_toml(path) if path.exists() or path != DEFAULT_FILE else {}
    return tree, override(tree, environment(path.parent))


def environment(folder: Path) -> dict[str, str]:
    """The process's variables over those of the folder's `.env`."""
    dotenv = read_dotenv(folder / ".env")
    for name, value in dotenv.items():
        if not name.upper().startswith(PREFIX):
            # SDKs read their own variables, such as AWS keys and HTTPS_PROXY.
            os.environ.setdefault(name, value)
    return filled_in(dotenv) | filled_in(os.environ)


def filled_in(variables: Mapping[str, str]) -> dict[str, str]:
    """A template leaves `NAME=`, which must not undo a `deny` or send prompts to another server."""
    return {
        name: value
        for name, value in variables.items()
        if value.strip() or _PLATFORM_TOKEN.fullmatch(name)
    }


def override(tree: Json, variables: Mapping[str, str]) -> Origins:
    return {
        _put(tree, name, value): name
        for name, value in variables.items()
        if name.upper().startswith(PREFIX)
        and ("__" in name or not _SERVICE_LINK.search(f"{name}={value}"))
    }


def variable_for(*place: str) -> str:
    return PREFIX + "__".join(place).upper()


def read_toml(path: Path) -> Json:
    try:
        return tomllib.loads(_read_text(path))
    except tomllib.TOMLDecodeError as error:
        fix = next(fix for words, fix in _TOML_FIXES.items() if re.search(words, error.msg))
        found = error.doc[error.pos : error.pos + 1]
        if not (found.isprintable() or found.isascii()):
            fix = f"Remove the invisible character U+{ord(found):04X} there."
        where = f"{path}, line {error.lineno}, column {error.colno}"
        raise ConfigError(f"{where}: {error.msg}. {fix}") from None
    except RecursionError, ValueError:
        raise ConfigError(f"{path}: a value is nested too deeply, or is too large") from None


def read_dotenv(path: Path) -> dict[str, str]:
    values: dict[str, str] = {}

    def look_up(reference: re.Match[str]) -> str:
        return os.environ.get(reference[1], values.get(reference[1], reference[0]))

    for key, value, written, error in parse_stream(
        io.StringIO(_read_text(path) if path.is_file() else "")
    ):
        # A pasted no-break space or a full-width sign would make another variable of it.
        if error or (key and (value is None or not key.isascii())) or "\0" in written.string:
            line = written.line + written.string[: -len(written.string.lstrip())].count("\n")
            raise ConfigError(
                f"{path}, line {line}: write NAME=value, close any quote, "
                "and put a value of several lines in quotes"
            )
        if key and value is not None:
            literal = written.string.partition("=")[2].lstrip().startswith("'")
            values[key] = value if literal else REFERENCE.sub(look_up, value)
    return values


def _read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise ConfigError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ConfigError(f"{path}, line {line}: this is not UTF-8; save it as UTF-8") from None


def _put(tree: Json, variable: str, value: str) -> Place:
    *sections, name = variable[len(PREFIX) :].split("__")
    place: Place = ()
    for section in sections:
        place += (_spelling(section, tree),)
        tree = tree.setdefault(place[-1], {})
        if not isinstance(tree, dict):
            raise ConfigError(f"{variable}: {section.lower()} is a setting, not a section")
    match place:
        case ("mcp", _, "env"):
            pass  # a server's own variables keep their case
        case ("mcp", _, "headers"):
            name = _spelling(name, tree).replace("_", "-")
        case _:
            name = _spelling(name, tree)
    tree[name] = value
    return (*place, name)


def _spelling(word: str, tree: Mapping[str, object]) -> str:
    """The key that the file uses for it: a variable's name has no lower case and no hyphen."""
    word = word.lower()
    return next((key for key in tree if key.lower().replace("-", "_") == word), word)
