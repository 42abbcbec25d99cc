"""The token that opens the API, the metrics and the console."""

import os
import secrets

from turnpost.config import ConfigError, Settings
from turnpost.secrets import protect

TOKEN_FILE = "turnpost.token"


def server_token(settings: Settings) -> str:
    if token := settings.server.token.get_secret_value():
        return token
    path = settings.folder / TOKEN_FILE
    try:
        if not path.exists():
            with open(path, "x", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                print(secrets.token_urlsafe(32), file=file)
        token = path.read_text(encoding="utf-8-sig").strip()
    except (OSError, UnicodeDecodeError) as error:
        raise ConfigError(f"cannot keep a token in {path} ({error}); set server.token") from None
    if not token:
        raise ConfigError(f"{path} is empty; delete it, or set server.token")
    protect(token)
    return token
