"""The `[telegram]` section."""

import re

from pydantic import SecretStr, field_validator

from turnpost.contracts.settings import NO_SECRET, PlatformSettings, Secret, Url


class TelegramSettings(PlatformSettings):
    id_pattern = r"-?[0-9]+"
    id_advice = "write numeric ids, such as 1234567 or -1001234567, not usernames"

    webhook_secret: Secret = NO_SECRET
    api_url: Url = "https://api.telegram.org"

    @field_validator("webhook_secret")
    @classmethod
    def _fits_telegram(cls, secret: SecretStr) -> SecretStr:
        if not re.fullmatch(r"[A-Za-z0-9_-]{0,256}", secret.get_secret_value()):
            raise ValueError("Telegram takes up to 256 of the characters A-Z, a-z, 0-9, _ and -")
        return secret
