"""Calls Slack's Web API, once for each request.

The SDK signs in and runs Socket Mode. A turn's calls go around it, which costs a fraction as much.
"""

from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal
from urllib.parse import urlencode

import aiohttp
import msgspec

from turnpost.adapters.slack.errors import SlackRefused, failure
from turnpost.adapters.slack.payloads import Identity
from turnpost.adapters.slack.settings import SlackSettings
from turnpost.foreign import read_json
from turnpost.http import Http, Response, Unanswered, Unreachable, proxy_for
from turnpost.messages import Json, PostId

if TYPE_CHECKING:
    from slack_sdk.web.async_client import AsyncWebClient


class _Ok(msgspec.Struct):
    ok: Literal[True]


class _Receipt(_Ok):
    ts: PostId


class _Socket(msgspec.Struct):
    url: str


_encode = msgspec.json.Encoder().encode


class Api:
    def __init__(self, settings: SlackSettings, http: Http) -> None:
        self.settings = settings
        self.http = http
        self.authorization = {"Authorization": f"Bearer {settings.token.get_secret_value()}"}
        self._as_json = self.authorization | {"Content-Type": "application/json; charset=utf-8"}
        self._as_form = self.authorization | {"Content-Type": "application/x-www-form-urlencoded"}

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
        client.proxy = proxy_for(self.settings.api_url)
        return client

    async def post(self, method: str, message: Json, scope: str = "") -> PostId:
        """Post or edit."""
        url, body = self.settings.api_url + method, _encode(message)
        response = await self.http.request("POST", url, headers=self._as_json, body=body)
        try:
            return read_json(response.body, _Receipt).ts
        except ValueError:
            raise _failure(method, response, scope) from None

    async def call(self, method: str, **arguments: str | int) -> None:
        await self.read(_Ok, method, **arguments)

    async def read[T](self, shape: type[T], method: str, **arguments: str | int) -> T:
        """As a form, since Slack's reading methods take no JSON."""
        url, body = self.settings.api_url + method, urlencode(arguments).encode()
        response = await self.http.request("POST", url, headers=self._as_form, body=body)
        try:
            read_json(response.body, _Ok)
        except ValueError:
            raise _failure(method, response) from None
        return _as(shape, method, response.body)

    async def identify(self) -> tuple[Identity, set[str] | None]:
        """The bot, and its token's scopes if Slack lists them."""
        body, headers = await self._call("auth.test", {})
        if not body.get("bot_id"):
            fix = "set slack.token to the Bot User OAuth Token, which starts with xoxb-"
            raise SlackRefused("auth.test", "no bot user", fix)
        scopes = headers.get("X-OAuth-Scopes")
        granted = None if scopes is None else {scope.strip() for scope in scopes.split(",")}
        return _as(Identity, "auth.test", _encode(body)), granted

    async def socket_url(self) -> str:
        token = self.settings.app_token.get_secret_value()
        body, _ = await self._call("apps.connections.open", {"token": token})
        return _as(_Socket, "apps.connections.open", _encode(body)).url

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


def _failure(method: str, response: Response, scope: str = "") -> Exception:
    details = None
    with suppress(ValueError):
        details = response.json()
    return failure(method, response.status, response.headers, details, scope)


def _as[T](shape: type[T], method: str, body: bytes) -> T:
    try:
        return read_json(body, shape)
    except ValueError as error:
        raise Unanswered(f"Slack's answer to {method} is malformed: {error}") from None
