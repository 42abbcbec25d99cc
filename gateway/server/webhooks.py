"""Verify, parse, store, and only then acknowledge."""

import time

from aiohttp import web
from aiohttp.typedefs import Handler

from turnpost.contracts.adapter import Handshake, Webhook
from turnpost.contracts.capabilities import NotStored
from turnpost.intake import Intake
from turnpost.logs import log
from turnpost.platforms import Platform


def webhook_handler(platform: Platform, intake: Intake) -> Handler:
    adapter = platform.adapter

    async def handle(request: web.Request) -> web.Response:
        webhook = Webhook(request.headers, await request.read())
        if not adapter.verify(webhook, time.time()):
            return web.Response(status=401, text="the signature is missing or wrong\n")
        if not platform.ready:
            return web.Response(status=503, text=f"{platform.name} has not been reached yet\n")
        try:
            parsed = adapter.parse(webhook)
        except Exception as error:
            # Not a 4xx: Telegram would resend it for a day, holding back the rest of that chat.
            log.warning("malformed webhook ignored", platform=platform.name, error=error)
            return web.Response()
        if isinstance(parsed, Handshake):
            return web.Response(text=parsed.text)
        try:
            await intake.accept(parsed)
        except NotStored:
            return web.Response(status=503, text="the event could not be stored; send it again\n")
        return web.Response()

    return handle
