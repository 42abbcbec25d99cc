"""The pieces that every section of the config is built from."""

import os
import re
from pathlib import Path
from typing import Annotated, Any, ClassVar

import msgspec
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    SecretStr,
    ValidationInfo,
    field_validator,
)

from turnpost.secrets import protect


def _as_list(value: Any) -> Any:
    """The environment has only strings: take a JSON list, or items between commas."""
    if isinstance(value, str):
        if value.lstrip().startswith("["):
            return msgspec.json.decode(value)
        return [item for item in value.split(",") if item.strip()]
    return [value] if isinstance(value, int) else value


def _protected(secret: SecretStr) -> SecretStr:
    value = secret.get_secret_value().strip()
    protect(value)
    return SecretStr(value)


def _http_url(url: str) -> str:
    if url and not url.startswith(("http://", "https://")):
        raise ValueError("write an address that starts with https:// or http://")
    return url


def _beside_config(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path())
    return folder / os.path.expanduser(path)  # noqa: PTH111 (`Path`'s raises for an unknown user)


type Listed[T] = Annotated[tuple[T, ...], BeforeValidator(_as_list)]
type Secret = Annotated[SecretStr, AfterValidator(_protected)]
type Url = Annotated[str, AfterValidator(_http_url)]
type ConfigPath = Annotated[Path, AfterValidator(_beside_config)]

NO_SECRET = SecretStr("")


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        coerce_numbers_to_str=True,
        str_strip_whitespace=True,
        defer_build=True,
    )


class PlatformSettings(Section):
    """What every platform's section has. An adapter adds its own settings in a subclass."""

    id_pattern: ClassVar[str] = ""
    """If set, every entry of the lists must match it or be `*`."""
    id_advice: ClassVar[str] = ""

    token: Secret = NO_SECRET
    allow: Listed[str] = ()
    deny: Listed[str] = ()
    admins: Listed[str] = ()
    listen: Listed[str] = ()

    @field_validator("allow", "deny", "admins", "listen")
    @classmethod
    def _are_ids(cls, entries: tuple[str, ...]) -> tuple[str, ...]:
        # A name under `deny` would keep nobody out, and nothing would say so.
        if cls.id_pattern and not all(re.fullmatch(rf"\*|{cls.id_pattern}", e) for e in entries):
            raise ValueError(cls.id_advice)
        return entries

    @property
    def enabled(self) -> bool:
        return bool(self.token)

    def lists(self, entries: tuple[str, ...], name: str) -> bool:
        """Whether one of the lists above names this person or chat."""
        return name in entries or "*" in entries

    def denies(self, person: str, chat: str) -> bool:
        return self.lists(self.deny, person) or self.lists(self.deny, chat)

    def allows(self, person: str, chat: str) -> bool:
        return (
            self.lists(self.allow, person) or self.lists(self.allow, chat) or person in self.admins
        )
