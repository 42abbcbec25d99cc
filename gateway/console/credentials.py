"""The ways to prove that one holds the server's token."""

import hmac
import secrets

from aiohttp import web

SESSION_SECONDS = 12 * 3600


def same(given: str, expected: str) -> bool:
    """Takes the same time wherever they differ."""
    return hmac.compare_digest(given.encode(errors="replace"), expected.encode())


def has_bearer(request: web.Request, token: str) -> bool:
    scheme, _, given = request.headers.get("Authorization", "").partition(" ")
    return scheme.lower() == "bearer" and same(given, token)


class Sessions:
    """Signed, not stored: they hold on every replica, and while the database is down."""

    def __init__(self, token: str) -> None:
        self._key = token.encode()

    def start(self, now: float) -> str:
        claim = f"{int(now) + SESSION_SECONDS}.{secrets.token_hex(8)}"
        return f"{claim}.{self._sign('session', claim)}"

    def is_live(self, session: str, now: float) -> bool:
        claim, _, signature = session.rpartition(".")
        return same(signature, self._sign("session", claim)) and now < int(claim.partition(".")[0])

    def form_key(self, session: str) -> str:
        """Goes into each form. Another site's page cannot read it, and so cannot act."""
        return self._sign("form", session)

    def _sign(self, purpose: str, text: str) -> str:
        message = f"turnpost console {purpose} {text}".encode(errors="replace")
        return hmac.digest(self._key, message, "sha256").hex()
