"""python-telegram-bot's `Bot` on the shared HTTP client, raising turnpost's own errors."""

import re
from typing import Any, TypedDict, override
from urllib.parse import quote

import msgspec
from telegram import Bot, error
from telegram.request import BaseRequest, RequestData

from turnpost.adapters.telegram.errors import Migrated, Rejected
from turnpost.adapters.telegram.keys import scope_of
from turnpost.adapters.telegram.settings import TelegramSettings
from turnpost.contracts.adapter import Refused, Throttled
from turnpost.foreign import read_json
from turnpost.http import Http, Response, Stream, Unanswered, Unreachable, seconds_to_wait
from turnpost.logs import Explained
from turnpost.messages import Json
from turnpost.secrets import redact

_TIMEOUT = 30
_DOWNLOAD_TIMEOUT = 120
_PAUSE_IF_UNTOLD = 5
# The SDK reads these well. It takes most others, even a permanent one, for a network error.
_KNOWN_STATUSES = frozenset({200, 400, 401, 403, 404, 409})
# An error may quote the reply, as in "entity URL '…' is invalid".
_QUOTED = re.compile(r"""(?<= )['"].*['"]""", re.DOTALL)
_NOT_THE_API = "the answer did not come from a Bot API server: check telegram.api_url"


class _Answer(TypedDict, total=False):
    result: msgspec.Raw
    """Left for the caller, who needs few of its fields."""
    description: Any
    parameters: Any


class Api:
    def __init__(self, settings: TelegramSettings, http: Http) -> None:
        transport, url = _Transport(http), settings.api_url.rstrip("/")
        self._http = http
        self._bot = Bot(
            settings.token.get_secret_value(),
            base_url=f"{url}/bot",
            base_file_url=f"{url}/file/bot",
            request=transport,
            get_updates_request=transport,
        )

    async def call[T](
        self, method: str, parameters: Json, answer: type[T], timeout: float = _TIMEOUT
    ) -> T:
        """Try once. Raises `Refused`, `Throttled` or `http.NetworkError`."""
        try:
            # The SDK's typed methods cost four times as much. It warns whoever names one of them
            # here, and drops the underscore that avoids this.
            result = await self._bot.do_api_request(f"{method}_", parameters, read_timeout=timeout)
            return msgspec.json.decode(result, type=answer)
        except error.TelegramError as failure:
            raise _explain(failure) from None
        except KeyError, ValueError:
            raise Unanswered(_NOT_THE_API) from None

    def open_file(self, path: str) -> Stream:
        url = f"{self._bot.base_file_url}/{quote(path)}"
        return self._http.stream("GET", url, timeout=_DOWNLOAD_TIMEOUT)


def _explain(failure: error.TelegramError) -> Explained:
    if isinstance(failure.__cause__, Explained):
        return failure.__cause__
    reason = _QUOTED.sub("…", redact(failure.message))[:200]
    match failure:
        case error.ChatMigrated():
            return Migrated(failure.new_chat_id)
        case error.InvalidToken():
            return Refused(
                "Telegram rejected the token: set telegram.token to the one that @BotFather "
                "shows under /mybots"
            )
        case error.BadRequest():
            return Rejected(reason.lower())
        case error.Forbidden():
            return Refused(f"Telegram refused: {reason}")
        case error.Conflict():
            # Another process polls, or registers its webhook at the same moment.
            return Unreachable(f"Telegram refused for now: {reason}")
        case _:
            return Unanswered(reason)


class _Transport(BaseRequest):
    def __init__(self, http: Http) -> None:
        self._http = http

    @property
    @override
    def read_timeout(self) -> float:
        return _TIMEOUT

    @override
    async def initialize(self) -> None:
        """The shared client is opened and closed by its owner."""

    shutdown = initialize

    @override
    async def do_request(
        self,
        url: str,
        method: str,
        request_data: RequestData | None = None,
        read_timeout: Any = _TIMEOUT,
        write_timeout: Any = None,
        connect_timeout: Any = None,
        pool_timeout: Any = None,
    ) -> tuple[int, bytes]:
        parameters = request_data.parameters if request_data else {}
        response = await self._http.request(method, url, json=parameters, timeout=read_timeout)
        if response.status in _KNOWN_STATUSES:
            return response.status, response.body
        if response.status == 429:
            chat = parameters.get("chat_id")
            raise Throttled(_pause(response), scope_of(chat) if isinstance(chat, int) else "")
        failure = Unanswered if response.status >= 500 or response.status == 408 else Refused
        raise failure(f"Telegram answered {response.status}")

    @staticmethod
    @override
    def parse_json_payload(payload: bytes) -> Any:
        try:
            return read_json(payload, _Answer)
        except ValueError:
            raise error.TelegramError(_NOT_THE_API) from None


def _pause(response: Response) -> float:
    try:
        return float(response.json()["parameters"]["retry_after"])
    except ValueError, LookupError, TypeError:
        # A proxy's own limit.
        seconds = seconds_to_wait(response.headers.get("Retry-After"))
        return _PAUSE_IF_UNTOLD if seconds is None else seconds
