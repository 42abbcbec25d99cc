"""One exchange with the REST API: redirects, links between pages, and what each error means."""

import re
import time
from collections.abc import Mapping
from typing import NamedTuple

import msgspec
from msgspec import Struct
from yarl import URL

from turnpost.contracts.adapter import Refused, Throttled
from turnpost.foreign import read_json
from turnpost.http import Http, Response, Unanswered, seconds_to_wait
from turnpost.messages import Json

_REDIRECTS = (301, 302, 307, 308)
_MOST_REDIRECTS = 3
_USUAL_PAUSE = 60
_TOO_FAST = re.compile(r"rate limit|abuse detection|submitted too quickly", re.IGNORECASE)
_LINK = re.compile(r'<([^<>]+)>;\s*rel="(\w+)"')
_FIXES = {
    401: "check github.token, or github.app_id, github.private_key and this machine's clock",
    403: "the bot needs write access to issues and pull requests",
    404: "check github.api_url, and that the bot has access to the repository",
}


class Rejected(Refused):
    def __init__(self, status: int, reason: str, fields: frozenset[str] = frozenset()) -> None:
        fix = f"; {_FIXES[status]}" if status in _FIXES else ""
        super().__init__(f"GitHub answered {status}: {reason}{fix}")
        self.status = status
        self.fields = fields
        """Those of the request that GitHub found fault with."""

    @property
    def gone(self) -> bool:
        return self.status in (404, 410)


class Answer(NamedTuple):
    url: str
    """After any redirects."""
    headers: Mapping[str, str]
    body: bytes

    def read[T](self, shape: type[T]) -> T:
        try:
            return read_json(self.body, shape)
        except ValueError:
            raise Unanswered("the answer from github.api_url is not what GitHub sends") from None

    @property
    def links(self) -> dict[str, str]:
        """The addresses of other pages, such as `next` and `last`."""
        return {name: url for url, name in _LINK.findall(self.headers.get("Link", ""))}


class Rest:
    def __init__(self, root: str, http: Http) -> None:
        self.root = root
        self._http = http

    async def request(
        self, method: str, url: str, token: str, json: Json | None = None, scope: str = ""
    ) -> Answer:
        """`scope` names all that share this token's hourly allowance."""
        headers = {"Accept": "application/vnd.github+json"}
        if token:
            headers["Authorization"] = f"Bearer {token}"
        for _ in range(_MOST_REDIRECTS + 1):
            self._check_origin(url)
            response = await self._http.request(method, url, headers=headers, json=json, timeout=15)
            if 200 <= response.status < 300:
                return Answer(url, response.headers, response.body)
            if response.status not in _REDIRECTS or "Location" not in response.headers:
                raise _error(response, scope)
            # A renamed repository answers at a new address.
            url = str(URL(url).join(URL(response.headers["Location"])))
        raise Refused("GitHub redirects in a circle; check github.api_url")

    def _check_origin(self, url: str) -> None:
        if url.startswith(f"{self.root}/"):
            return
        there, here = URL(url), URL(self.root)
        if (there.scheme, there.host, there.port) != (here.scheme, here.host, here.port):
            raise Refused(
                f"GitHub pointed to {there.scheme}://{there.host}, and the token goes only to "
                "github.api_url; check that setting"
            )


class _Detail(Struct):
    field: str = ""
    code: str = ""
    message: str = ""


class _Problem(Struct):
    message: str = "no reason given"
    errors: list[_Detail | str] = []


def _error(response: Response, scope: str) -> Exception:
    status, headers = response.status, response.headers
    if status >= 500 or status == 408:
        return Unanswered(f"GitHub answered {status}")
    try:
        problem = msgspec.json.decode(response.body, type=_Problem)
    except ValueError:
        problem = _Problem()
    details = [_Detail(message=each) if isinstance(each, str) else each for each in problem.errors]
    reason = "; ".join([problem.message, *(d.message or f"{d.field} {d.code}" for d in details)])

    if status in (403, 429):
        if (seconds := seconds_to_wait(headers.get("Retry-After"))) is not None:
            return Throttled(seconds)
        reset = headers.get("X-RateLimit-Reset", "")
        if headers.get("X-RateLimit-Remaining") == "0" and reset.isdecimal():
            return Throttled(max(float(reset) - time.time(), 1), scope)
    if status == 429 or (status in (403, 422) and _TOO_FAST.search(reason)):
        return Throttled(_USUAL_PAUSE)
    return Rejected(status, reason[:300], frozenset(detail.field for detail in details))
