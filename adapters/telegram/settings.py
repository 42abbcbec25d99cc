"""The `[telegram]` section."""

import re

from pydantic import SecretStr, field_validator

from turnpost.contracts.settings import NO_SECRET, PlatformSettings, Secret, Url


class TelegramSettings(PlatformSettings):
    webhook_secret: Secret = NO_SECRET
    api_url: Url = "https://api.telegram.org"

    @field_validator("webhook_secret")
    @classmethod
    def _fits_telegram(cls, secret: SecretStr) -> SecretStr:
        if not re.fullmatch(r"[A-Za-z0-9_-]{0,256}", secret.get_secret_value()):
            raise ValueError("Telegram takes up to 256 of the characters A-Z, a-z, 0-9, _ and -")
        return secret

    @field_validator("allow", "deny", "admins", "listen")
    @classmethod
    def _are_ids(cls, entries: tuple[str, ...]) -> tuple[str, ...]:
        # A username under `deny` would keep nobody out, and nothing would say so.
        if not all(re.fullmatch(r"\*|-?[0-9]+", entry) for entry in entries):
            raise ValueError("write numeric ids, such as 1234567 or -1001234567, not usernames")
        return entries
