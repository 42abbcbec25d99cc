"""What a person's permission in a repository lets them do with the bot."""

from urllib.parse import quote

from msgspec import Struct

from turnpost.adapters.github.api import Api
from turnpost.adapters.github.cache import Cache
from turnpost.adapters.github.rest import Rejected
from turnpost.adapters.github.settings import GitHubSettings
from turnpost.contracts.capabilities import Role

# GitHub reports triage as read, maintain as write, and a custom role as the one it builds on.
_ROLES = {"read": Role.USER, "write": Role.MODERATOR, "admin": Role.ADMIN}


class _Access(Struct):
    permission: str


class Roles:
    """Asks the API, since a webhook's `author_association` says nothing about permission."""

    def __init__(self, settings: GitHubSettings, api: Api) -> None:
        self._settings = settings
        self._api = api
        self._known = Cache[tuple[str, str], Role](seconds=30)

    async def of(self, login: str, repository: str) -> Role:
        return await self._known.get((login, repository), lambda: self._ask(login, repository))

    async def _ask(self, login: str, repository: str) -> Role:
        if self._settings.denies(login, repository):
            return Role.NONE
        if login in self._settings.admins:
            return Role.ADMIN
        path = f"collaborators/{quote(login, safe='')}/permission"
        try:
            access = await self._api.get(_Access, path, repository)
        except Rejected as error:
            if error.gone:
                return Role.NONE
            raise
        role = _ROLES.get(access.permission, Role.NONE)
        return role if role >= _ROLES[self._settings.permission] else Role.NONE
