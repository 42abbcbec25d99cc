"""Calls Slack's Web API, once for each request."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import aiohttp
import msgspec

from turnpost.adapters.slack.errors import SlackRefused, failure
from turnpost.adapters.slack.payloads import Identity
from turnpost.adapters.slack.settings import SlackSettings
from turnpost.http import Http, Unanswered, Unreachable
from turnpost.messages import Json, PostId

if TYPE_CHECKING:
    from slack_sdk.web.async_client import AsyncWebClient


class _Receipt(msgspec.Struct):
    ok: Literal[True]
    ts: PostId


class _Socket(msgspec.Struct):
    url: str


_encode = msgspec.json.Encoder().encode
_receipt = msgspec.json.Decoder(_Receipt).decode


class Api:
    def __init__(self, settings: SlackSettings, http: Http) -> None:
        self.settings = settings
        self.http = http
        self.authorization = {"Authorization": f"Bearer {settings.token.get_secret_value()}"}
        self._headers = self.authorization | {"Content-Type": "application/json; charset=utf-8"}

    @cached_property
    def client(self) -> AsyncWebClient:
        # The SDK is slow to import, and rendering or checking a config does not need it.
        from slack_sdk.web.async_client import AsyncWebClient

        client = AsyncWebClient(
            self.settings.token.get_secret_value(),
            self.settings.api_url,
            session=self.http.session,
            retry_handlers=[],
            ssl=self.http.tls,
        )
        # Given no proxy, the constructor takes the environment's and ignores NO_PROXY.
        client.proxy = self.http.proxy_for(self.settings.api_url)
        return client

    async def post(self, method: str, message: Json, scope: str = "") -> PostId:
        """Post or edit. Every turn does this, so it goes around the SDK and what that costs."""
        status, headers, body = await self.http.request(
            "POST", self.settings.api_url + method, headers=self._headers, body=_encode(message)
        )
        try:
            return _receipt(body).ts
        except ValueError:
            details = None
        with suppress(ValueError):
            details = msgspec.json.decode(body)
        raise failure(method, status, headers, details, scope)

    async def call(self, method: str, **arguments: str | int) -> None:
        await self._call(method, arguments)

    async def read[T](self, shape: type[T], method: str, **arguments: str | int) -> T:
        return _as(shape, method, (await self._call(method, arguments))[0])

    async def identify(self) -> tuple[Identity, set[str] | None]:
        """The bot, and its token's scopes if Slack lists them."""
        body, headers = await self._call("auth.test", {})
        if not body.get("bot_id"):
            fix = "set slack.token to the Bot User OAuth Token, which starts with xoxb-"
            raise SlackRefused("auth.test", "no bot user", fix)
        scopes = headers.get("X-OAuth-Scopes")
        granted = None if scopes is None else {scope.strip() for scope in scopes.split(",")}
        return _as(Identity, "auth.test", body), granted

    async def socket_url(self) -> str:
        token = self.settings.app_token.get_secret_value()
        return (await self.read(_Socket, "apps.connections.open", token=token)).url

    async def _call(self, method: str, arguments: Json) -> tuple[Any, Mapping[str, str]]:
        from slack_sdk.errors import SlackApiError

        try:
            response = await self.client.api_call(method, params=arguments)
        except SlackApiError as error:
            answer = error.response
            # For a body that is not JSON, the SDK gives aiohttp's response in place of its own.
            if isinstance(answer, aiohttp.ClientResponse):
                raise failure(method, answer.status, answer.headers, None) from None
            raise failure(method, answer.status_code, answer.headers, answer.data) from None
        except aiohttp.ClientConnectorError as error:
            raise Unreachable(f"cannot connect to {error.host}: {error.os_error}") from None
        # The SDK raises AttributeError for a body of plain text.
        except (aiohttp.ClientError, TimeoutError, ValueError, AttributeError) as error:
            raise Unanswered(f"no answer from Slack to {method}: {type(error).__name__}") from None
        return response.data, response.headers


def _as[T](shape: type[T], method: str, body: Any) -> T:
    try:
        # Through JSON, since only a decoder fills `Raw` fields.
        return msgspec.json.decode(_encode(body), type=shape)
    except ValueError as error:
        raise Unanswered(f"Slack's answer to {method} is malformed: {error}") from None
