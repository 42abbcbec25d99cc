"""Reads the config file, `.env` and the environment into one tree of plain values."""

import io
import os
import tomllib
from collections.abc import Mapping
from pathlib import Path

from dotenv.parser import parse_stream

from turnpost.logs import Explained
from turnpost.messages import Json

DEFAULT_FILE = Path("turnpost.toml")
PREFIX = "TURNPOST_"


class ConfigError(Explained):
    """Start-up cannot go on. The message names the setting or file, and the fix."""


def read(path: Path) -> Json:
    tree = _read_toml(path) if path.exists() or path != DEFAULT_FILE else {}
    dotenv = _read_dotenv(path.parent / ".env")
    for name, value in (dotenv | os.environ).items():
        if name.upper().startswith(PREFIX):
            _put(tree, name, value)
        else:
            # SDKs read their own variables, such as AWS keys and HTTPS_PROXY.
            os.environ.setdefault(name, value)
    return tree


def _read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise ConfigError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ConfigError(f"{path}, line {line}: this is not UTF-8; save it as UTF-8") from None


def _read_toml(path: Path) -> Json:
    try:
        return tomllib.loads(_read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(
            f"{path}, line {error.lineno}, column {error.colno}: {error.msg}. "
            'Write settings as name = "text", with straight quotes.'
        ) from None


def _read_dotenv(path: Path) -> dict[str, str]:
    values = {}
    for binding in parse_stream(io.StringIO(_read_text(path) if path.is_file() else "")):
        if binding.error or (binding.key and binding.value is None):
            written = binding.original.string
            line = binding.original.line + written[: -len(written.lstrip())].count("\n")
            raise ConfigError(f"{path}, line {line}: write NAME=value, and close any quote")
        if binding.key and binding.value is not None:
            values[binding.key] = binding.value
    return values


def _put(tree: Json, variable: str, value: str) -> None:
    *sections, name = variable[len(PREFIX) :].split("__")
    for section in sections:
        tree = tree.setdefault(_spelling(section, tree), {})
        if not isinstance(tree, dict):
            raise ConfigError(f"{variable}: {section.lower()} is a setting, not a section")
    # An MCP server's own variables keep their case.
    tree[name if sections and sections[-1].lower() == "env" else _spelling(name, tree)] = value


def _spelling(word: str, tree: Mapping[str, object]) -> str:
    """The key that the file uses for it: a variable's name has no lower case and no hyphen."""
    word = word.lower()
    return next((key for key in tree if key.lower().replace("-", "_") == word), word)
