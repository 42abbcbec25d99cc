from aiohttp import web

from turnpost import console
from turnpost.core import Gateway
from turnpost.server.api import Api
from turnpost.server.token import server_token
from turnpost.server.webhooks import webhook_handler

LARGEST_BODY = 5 << 20


def application(gateway: Gateway) -> web.Application:
    async def healthy(_: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    async def ready(_: web.Request) -> web.Response:
        if gateway.ready:
            return web.Response(text="ready\n")
        raise web.HTTPServiceUnavailable(text="the database or every platform is out of reach\n")

    app = web.Application(client_max_size=LARGEST_BODY)
    for name, platform in gateway.platforms.items():
        app.router.add_post(f"/webhooks/{name}", webhook_handler(platform, gateway.intake))
    app.router.add_get("/healthz", healthy)
    app.router.add_get("/readyz", ready)
    token = server_token(gateway.settings)
    app.add_routes(Api(gateway, token).routes())
    app.add_routes(console.routes(gateway, token))
    return app
