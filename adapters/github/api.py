"""Calls GitHub as the bot, with the right token for each repository."""

from collections.abc import AsyncIterator

from turnpost.adapters.github.credentials import AppCredentials
from turnpost.adapters.github.rest import Answer, Rejected, Rest
from turnpost.adapters.github.settings import GitHubSettings
from turnpost.http import Http
from turnpost.messages import Json


class Api:
    """Paths are under `repository`; with none, under the API's root, as the App or user itself."""

    def __init__(self, settings: GitHubSettings, http: Http) -> None:
        self._rest = Rest(settings.api_url, http)
        self._token = settings.token.get_secret_value()
        key = settings.private_key.get_secret_value()
        self._app = AppCredentials(settings.app_id, key, self._rest) if settings.app_id else None

    async def token(self, repository: str) -> str:
        if self._app is None:
            return self._token
        return await (self._app.token(repository) if repository else self._app.jwt())

    def scope(self, repository: str) -> str:
        """What shares a rate limit with this repository: an App has one for each installation."""
        return f"github:{repository.partition('/')[0]}" if self._app else "github"

    async def call(
        self, method: str, path: str, repository: str = "", json: Json | None = None
    ) -> Answer:
        under = f"/repos/{repository}" if repository else ""
        url = f"{self._rest.root}{under}/{path}".removesuffix("/")
        return await self._request(method, url, repository, json)

    async def get[T](self, shape: type[T], path: str, repository: str = "") -> T:
        return (await self.call("GET", path, repository)).read(shape)

    async def first_page(self, path: str, repository: str = "") -> Answer:
        joint = "&" if "?" in path else "?"
        return await self.call("GET", f"{path}{joint}per_page=100", repository)

    async def follow(self, link: str, repository: str = "") -> Answer:
        return await self._request("GET", link, repository, None)

    async def pages[T](
        self, shape: type[list[T]], path: str, repository: str = ""
    ) -> AsyncIterator[list[T]]:
        first = await self.first_page(path, repository)
        async for items in self.pages_from(first, shape, repository):
            yield items

    async def pages_from[T](
        self, page: Answer, shape: type[list[T]], repository: str
    ) -> AsyncIterator[list[T]]:
        while items := page.read(shape):
            yield items
            if not (link := page.links.get("next")):
                return
            page = await self.follow(link, repository)

    async def _request(self, method: str, url: str, repository: str, json: Json | None) -> Answer:
        token, scope = await self.token(repository), self.scope(repository)
        try:
            return await self._rest.request(method, url, token, json, scope)
        except Rejected as error:
            if error.status != 401 or not (self._app and repository):
                raise
        # An installation's token can be revoked before its time.
        token = await self._app.token(repository, refused=token)
        return await self._rest.request(method, url, token, json, scope)
