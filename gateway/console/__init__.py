"""The operator's pages. They and their templates are imported on the first request."""

from functools import cache

from aiohttp import web
from aiohttp.typedefs import Handler

from turnpost.core import Gateway


def routes(gateway: Gateway, token: str) -> list[web.RouteDef]:
    @cache
    def site() -> Handler:
        from turnpost.console.site import Site

        return Site(gateway, token).handle

    async def handle(request: web.Request) -> web.StreamResponse:
        return await site()(request)

    page = "/console/{name}"
    return [web.get("/", handle), web.get(page, handle), web.post(page, handle)]
