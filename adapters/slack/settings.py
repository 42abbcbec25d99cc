"""The `[slack]` section of the config."""

from pydantic import SecretStr, field_validator

from turnpost.contracts.settings import NO_SECRET, PlatformSettings, Secret, Url

DEFAULT_API_URL = "https://slack.com/api/"


class SlackSettings(PlatformSettings):
    id_pattern = r"[A-Z0-9]+"
    id_advice = 'write ids one by one, as in ["U0123ABCD", "C0456EFGH"], not names'

    signing_secret: Secret = NO_SECRET
    app_token: Secret = NO_SECRET
    api_url: Url = DEFAULT_API_URL

    @field_validator("token", "app_token")
    @classmethod
    def _fits_a_header(cls, token: SecretStr) -> SecretStr:
        if not all("!" <= character <= "~" for character in token.get_secret_value()):
            raise ValueError("it holds a space or another stray character; copy it again")
        return token

    @field_validator("app_token")
    @classmethod
    def _is_app_level(cls, token: SecretStr) -> SecretStr:
        if token and not token.get_secret_value().startswith("xapp-"):
            raise ValueError("use an app-level token, which starts with xapp-")
        return token

    @field_validator("api_url")
    @classmethod
    def _ends_in_slash(cls, url: str) -> str:
        return f"{url.rstrip('/')}/" if url else DEFAULT_API_URL
