"""A GitHub App's credentials: a JWT for the App itself, and a token for each repository."""

import asyncio
import re
import time
from datetime import datetime
from functools import partial

from msgspec import Struct

from turnpost.adapters.github.cache import Cache
from turnpost.adapters.github.payloads import Numbered
from turnpost.adapters.github.rest import Rejected, Rest
from turnpost.contracts.adapter import Refused
from turnpost.messages import Json
from turnpost.secrets import forget, protect

_HOUR = 3600
# A token handed to an agent must outlast the turn.
_RENEW_SECONDS_EARLY = 15 * 60
_BY_ID = re.compile(r"/repositories/(\d+)/")


class _Grant(Struct):
    token: str
    expires_at: datetime


class AppCredentials:
    def __init__(self, app_id: str, private_key: str, rest: Rest) -> None:
        self._app_id = app_id
        self._private_key = private_key
        self._rest = rest
        self._jwts = Cache[None, str](seconds=120)  # each is valid for five minutes
        self._grants = Cache[str, _Grant](seconds=_HOUR)

    async def jwt(self) -> str:
        return await self._jwts.get(None, lambda: asyncio.to_thread(self._sign))

    async def token(self, repository: str, *, refused: str = "") -> str:
        """A token for this repository alone, other than the one that GitHub has just `refused`."""
        grant = await self._grants.get(repository, lambda: self._issue(repository))
        seconds_left = grant.expires_at.timestamp() - time.time()
        if grant.token == refused or seconds_left < _RENEW_SECONDS_EARLY:
            self._grants.drop(repository, grant)
            grant = await self._grants.get(repository, lambda: self._issue(repository))
        return grant.token

    def _sign(self) -> str:
        # PyGithub takes longer to import than the rest of the gateway, and only Apps need it.
        import jwt
        from github.Auth import AppAuth

        try:
            # PyGithub's own signer passes the key as text, which PyJWT has deprecated.
            key = jwt.Key.load(self._private_key, "RS256")
            sign = partial(jwt.encode, key=key, algorithm="RS256")
            return AppAuth(self._app_id, sign_func=sign).token
        except jwt.PyJWTError:
            raise Refused(
                "github.private_key is not an RSA key; generate one in the App's settings"
            ) from None

    async def _issue(self, repository: str) -> _Grant:
        rest, jwt = self._rest, await self.jwt()
        try:
            found = await rest.request("GET", f"{rest.root}/repos/{repository}/installation", jwt)
        except Rejected as error:
            if error.gone:
                raise Refused(f"the GitHub App is not installed on {repository}") from None
            raise
        only: Json = {"repositories": [repository.partition("/")[2]]}
        # The old name of a renamed repository redirects to its id, and is good for nothing else.
        if renamed := _BY_ID.search(found.url.removesuffix(f"{repository}/installation")):
            only = {"repository_ids": [int(renamed[1])]}
        url = f"{rest.root}/app/installations/{found.read(Numbered).id}/access_tokens"
        grant = (await rest.request("POST", url, jwt, only)).read(_Grant)
        protect(grant.token)
        asyncio.get_running_loop().call_later(2 * _HOUR, forget, grant.token)
        return grant
