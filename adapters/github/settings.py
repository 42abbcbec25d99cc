"""The `[github]` section."""

import re
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import PositiveInt, ValidationInfo, field_validator, model_validator
from yarl import URL

from turnpost.contracts.settings import NO_SECRET, PlatformSettings, Secret, Url

PUBLIC_API = "https://api.github.com"

_REPOSITORIES = re.compile(r"\*|[\w-]+/(?:\*|[\w.-]+)")
_PEM = "PRIVATE KEY-----"


class GitHubSettings(PlatformSettings):
    app_id: str = ""
    private_key: Secret = NO_SECRET
    webhook_secret: Secret = NO_SECRET
    api_url: Url = PUBLIC_API
    permission: Literal["read", "write", "admin"] = "write"
    diff_chars: PositiveInt = 48_000

    @property
    def enabled(self) -> bool:
        return bool(self.token or self.app_id)

    @property
    def web_url(self) -> str:
        """The site that `api_url` belongs to."""
        api = URL(self.api_url)
        if api.path == "/" and api.host and api.host.startswith("api."):
            return str(api.with_host(api.host.removeprefix("api.")).origin())
        return self.api_url.removesuffix("/api/v3")

    def lists(self, entries: tuple[str, ...], name: str) -> bool:
        owner, slash, _ = (name := name.lower()).partition("/")
        spellings = (name, "*", f"{owner}/*") if slash else (name, "*")
        return any(entry.lower() in spellings for entry in entries)

    def allows(self, person: str, chat: str) -> bool:
        return self.lists(self.allow, chat) or person.lower() in self.admins

    @field_validator("allow")
    @classmethod
    def _repositories(cls, entries: tuple[str, ...]) -> tuple[str, ...]:
        for entry in entries:
            if not _REPOSITORIES.fullmatch(entry):
                raise ValueError(f'{entry!r} is no repository; write "owner/repo" or "owner/*"')
        return entries

    @field_validator("deny", "admins")
    @classmethod
    def _as_in_events(cls, entries: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(entry.removeprefix("@").lower() for entry in entries)

    @field_validator("api_url")
    @classmethod
    def _api_root(cls, url: str) -> str:
        if URL(url).host == "github.com":
            raise ValueError(f"that is the website; the API is at {PUBLIC_API}")
        return url.rstrip("/") or PUBLIC_API

    @field_validator("private_key", mode="before")
    @classmethod
    def _pem(cls, key: Any, info: ValidationInfo) -> Any:
        if not key or not isinstance(key, str):
            return key
        if _PEM in key:
            # Where a value must be one line, people write its line ends as \n.
            return key.replace("\\n", "\n")
        folder: Path = (info.context or {}).get("folder", Path())
        try:
            pem = (folder / Path(key.strip()).expanduser()).read_text("utf-8-sig")
        except OSError as error:
            problem = f"neither a key in PEM form nor a file that can be read ({error.strerror})"
            raise ValueError(problem) from None
        if _PEM not in pem:
            raise ValueError("that file holds no private key; use the .pem file from GitHub")
        return pem

    @model_validator(mode="after")
    def _one_identity(self) -> Self:
        if bool(self.app_id) != bool(self.private_key):
            raise ValueError("a GitHub App needs both app_id and private_key")
        if self.app_id and self.token:
            raise ValueError("set either token, or app_id and private_key")
        return self
