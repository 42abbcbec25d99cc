"""The operator's pages."""

from aiohttp import web

from turnpost.core import Gateway


def routes(gateway: Gateway, token: str) -> list[web.RouteDef]:
    return []
