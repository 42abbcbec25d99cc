"""The part of the fake GitHub that a GitHub App talks to about itself."""

import secrets
import time
from functools import cache

import jwt
from aiohttp import web
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from turnpost.messages import Json
from turnpost.testing.github_repository import paged, problem, timestamp

APP_ID = "4100"
REPOSITORY_ID = 52


@cache
def _key() -> rsa.RSAPrivateKey:
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


def private_key() -> str:
    form = serialization.PrivateFormat.TraditionalOpenSSL
    return (
        _key()
        .private_bytes(serialization.Encoding.PEM, form, serialization.NoEncryption())
        .decode()
    )


class FakeApp:
    def __init__(self, slug: str, secret: str) -> None:
        self.slug = slug
        self.permissions = {"issues": "write", "metadata": "read", "pull_requests": "write"}
        self.events = ["issue_comment", "issues", "pull_request"]
        self.events += ["pull_request_review", "pull_request_review_comment"]
        self.hook: Json = {"url": "https://bot.example/webhooks/github", "secret": "********"}
        self.installed = True
        self.tokens: dict[str, Json] = {}
        """Each valid installation token, with the request that narrowed it."""
        self.token_seconds = 3600
        self.deliveries: list[Json] = []
        self.redelivered: list[str] = []
        """The guid of each delivery that the App asked for again."""
        self._secret = secret

    def delivered(
        self,
        guid: str,
        status: int,
        at: float | None = None,
        kind: str = "issue_comment",
        action: str = "created",
    ) -> None:
        """Add to the log of webhooks. A status of 0 means that no connection was made."""
        outcome = "OK" if status == 200 else f"Invalid HTTP Response: {status}"
        delivery = {"id": len(self.deliveries) + 1, "guid": guid, "delivered_at": timestamp(at)}
        result = {"status_code": status, "status": outcome if status else "failed to connect"}
        self.deliveries.append(delivery | result | {"event": kind, "action": action})

    def may_enter(self, token: str, repository: str) -> bool:
        only = self.tokens[token]
        named = repository.partition("/")[2] in only.get("repositories", ())
        return not only or named or REPOSITORY_ID in only.get("repository_ids", ())

    def convert_manifest(self) -> web.Response:
        app = {
            "id": int(APP_ID),
            "slug": self.slug,
            "html_url": f"https://github.example/apps/{self.slug}",
        }
        keys = {"pem": private_key(), "webhook_secret": self._secret}
        return web.json_response(app | keys, status=201)

    def answer(self, request: web.Request, token: str, path: list[str], sent: Json) -> web.Response:
        try:
            jwt.decode(token, jwt.Key.load(_key().public_key(), "RS256"), ["RS256"], issuer=APP_ID)
        except jwt.PyJWTError:
            return problem(401, "A JSON web token could not be decoded")
        match request.method, path:
            case "GET", ["app"]:
                app = {"slug": self.slug, "permissions": self.permissions, "events": self.events}
                return web.json_response(app | {"installations_count": int(self.installed)})
            case "GET", ["app", "hook", "config"]:
                return web.json_response(self.hook)
            case "GET", ["app", "hook", "deliveries"]:
                return paged(request, self.deliveries[::-1])
            case "POST", ["app", "hook", "deliveries", number, "attempts"]:
                self.redelivered.append(self.deliveries[int(number) - 1]["guid"])
                return web.json_response({}, status=202)
            case "GET", ["repos" | "repositories", *_, "installation"] if self.installed:
                return web.json_response({"id": 1, "permissions": self.permissions})
            case "POST", ["app", "installations", "1", "access_tokens"]:
                issued = f"ghs_{secrets.token_hex(18)}"
                self.tokens[issued] = sent
                expiry = timestamp(time.time() + self.token_seconds)
                return web.json_response({"token": issued, "expires_at": expiry}, status=201)
        return problem(404, "Not Found")
