"""Adds to the config file and `.env`. Both are only ever appended to."""

import json
import os
import tempfile
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import starmap
from pathlib import Path
from typing import Any, Self

from turnpost.config import ConfigError, sources
from turnpost.messages import Json

_OPENING = """\
# turnpost's settings. Secrets are in .env, beside this file.
# Any setting can also be a variable: TURNPOST_SERVER__PORT overrides port under [server].
"""
_DOTENV_OPENING = "# turnpost's secrets. Keep this file out of version control.\n"
_COMMENTS = {
    "allow": "Who is answered. While nobody is, `turnpost serve` shows a pairing code.",
    "base_url": "The provider, an AI gateway or a local server.",
    "provider": '"openai" for any server of that protocol, or "bedrock".',
    "public_url": "Where the platforms' webhooks reach this server.",
}


@dataclass(frozen=True, slots=True)
class ConfigFiles:
    config: Path

    @classmethod
    def beside(cls, config: Path) -> Self:
        """Fails now if saving would, before any credential is created."""
        files = cls(config.absolute())
        try:
            files.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise ConfigError(f"cannot create {config.parent}: {error.strerror}") from None
        for path in (files.config, files.dotenv):
            if path.is_dir() or not os.access(path if path.exists() else files.folder, os.W_OK):
                raise ConfigError(f"cannot write {path}; check its permissions, or use --config")
        return files

    @property
    def folder(self) -> Path:
        return self.config.parent

    @property
    def dotenv(self) -> Path:
        return self.folder / ".env"

    def tables(self) -> Json:
        """What the config file alone holds."""
        return sources.read_toml(self.config) if self.config.exists() else {}

    def saved(self, section: str) -> Json:
        """What the two files hold for the section, without what they leave blank."""
        tree = self.tables()
        sources.override(tree, sources.filled_in(sources.read_dotenv(self.dotenv)))
        if not isinstance(values := tree.get(section, {}), dict):
            raise ConfigError(f"{section}: this is a section; write [{section}] in {self.config}")
        return {name: value for name, value in values.items() if value not in ("", [])}

    def add(self, section: str, values: Json, secrets: Collection[str]) -> Iterator[str]:
        """Saves what is not yet set, and yields what the person should know of it."""
        saved = self.saved(section)
        new = {name: value for name, value in values.items() if name not in saved}
        # A table cannot be opened twice, so what belongs in one that exists becomes a variable.
        reopens = section in self.tables()
        table = {name: new[name] for name in new if not (reopens or name in secrets)}
        variables = {name: new[name] for name in new if name not in table and new[name] != []}
        lines = [_assignment(section, name, value) for name, value in variables.items()]
        displaced = [
            name
            for name in values
            if name in secrets and name in saved and values[name] not in str(saved[name])
        ]
        for name in displaced:
            one_line = json.dumps(values[name])
            lines.append(f"# {sources.variable_for(section, name)}={one_line}\n")

        if lines:
            self._add_variables("".join(lines))
            yield f"Saved {section}'s {', '.join([*variables, *displaced])} in .env."
        for name in displaced:
            yield f"{section}.{name} was already set, so the new one is a comment there: use it."
        if table:
            self._add_text("".join([f"\n[{section}]\n", *starmap(_setting, table.items())]))
            yield f"Added [{section}] to {self.config.name}."

    def _add_text(self, text: str) -> None:
        try:
            _append(self.config, _OPENING, text, 0o666)
        except OSError as error:
            raise ConfigError(f"cannot write {self.config}: {error.strerror}") from None

    def _add_variables(self, text: str) -> None:
        try:
            if self.dotenv.exists():
                self.dotenv.chmod(0o600)
            _append(self.dotenv, _DOTENV_OPENING, text, 0o600)
        except OSError as error:
            # A platform may show a new credential only once.
            with tempfile.NamedTemporaryFile("w", prefix="turnpost-", delete=False) as rescue:
                rescue.write(text)
            raise ConfigError(
                f"cannot write {self.dotenv}: {error.strerror}; move {rescue.name} into it"
            ) from None


def _append(path: Path, opening: str, text: str, mode: int) -> None:
    before = path.read_bytes() if path.exists() else b""
    lead = opening if not before else "" if before.endswith(b"\n") else "\n"
    with open(
        path,
        "a",
        encoding="utf-8",
        newline="\r\n" if b"\r\n" in before else None,
        opener=lambda name, flags: os.open(name, flags, mode),
    ) as file:
        file.write(lead + text)


def _literal(value: Any) -> str:
    """JSON's strings, numbers and lists are TOML's too."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")


def _setting(name: str, value: Any) -> str:
    comment = f"# {_COMMENTS[name]}\n" if name in _COMMENTS else ""
    return f"{comment}{name} = {_literal(value)}\n"


def _assignment(section: str, name: str, value: Any) -> str:
    text = value if isinstance(value, str) else _literal(value)
    escaped = text.replace("\\", "\\\\").replace("'", "\\'")
    return f"{sources.variable_for(section, name)}='{escaped}'\n"
