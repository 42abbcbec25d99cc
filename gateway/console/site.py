"""Lets in the token's holder, and turns each request into a page."""

import asyncio
import re
import time
from collections.abc import Mapping
from importlib.resources import files

from aiohttp import web

from turnpost.console import attention, conversations, overview, playground, turns
from turnpost.console.credentials import SESSION_SECONDS, Sessions, has_bearer, same
from turnpost.console.rendering import render
from turnpost.console.visit import BadRequest, Redirect, Screen, View, Visit
from turnpost.core import Gateway
from turnpost.store import StoreError

_COOKIE = "turnpost_session"
_VIEWS: Mapping[tuple[str, str], View] = {
    ("GET", ""): overview.show,
    ("GET", "conversations"): conversations.show_all,
    ("GET", "conversation"): conversations.show_one,
    ("GET", "turns"): turns.show,
    ("GET", "find"): turns.find,
    ("GET", "ignored"): attention.show_ignored,
    ("GET", "approvals"): attention.show_approvals,
    ("GET", "parts"): attention.show_failed_parts,
    ("POST", "parts"): attention.retry,
    ("GET", "playground"): playground.show,
    ("POST", "playground"): playground.submit,
}
_STATIC = {"style.css": "text/css", "icon.svg": "image/svg+xml"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; img-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
}
_OWN_PAGE = re.compile(r"/(console/[a-z]+)?(\?[!-~]*)?")


class Site:
    def __init__(self, gateway: Gateway, token: str) -> None:
        self._gateway, self._token, self._sessions = gateway, token, Sessions(token)
        folder = files("turnpost.console") / "static"
        self._static = {name: (folder / name).read_bytes() for name in _STATIC}

    async def handle(self, request: web.Request) -> web.Response:
        name = request.match_info.get("name", "")
        if name in _STATIC:
            return web.Response(
                body=self._static[name], content_type=_STATIC[name], headers=_HEADERS
            )
        session = request.cookies.get(_COOKIE, "")
        form_key = self._sessions.form_key(session)
        signed_in = self._sessions.is_live(session, time.time())
        bearer = has_bearer(request, self._token)
        try:
            visit = Visit(self._gateway, await _fields(request))
            posted = request.method == "POST"
            if posted and name == "sign-in":
                answer = self._check_token(visit)
                if isinstance(answer, Redirect):
                    return self._sign_in(request, answer)
            elif not (bearer or signed_in):
                answer = Screen("sign-in", status=401, then=_own_page(request.path_qs))
            elif posted and not (bearer or same(visit.text("form_key"), form_key)):
                answer = _problem(403, "Not done", "The form is not this session's. Reload it.")
            elif posted and name == "sign-out":
                return _sign_out()
            elif view := _VIEWS.get(("POST" if posted else "GET", name)):
                answer = await view(visit)
            else:
                answer = _problem(404, "No such page", "The console has nothing at this address.")
        except BadRequest as error:
            answer = _problem(400, "That request cannot be read", str(error))
        except StoreError as error:
            answer = _problem(503, "The database is out of reach", f"turnpost {error}")
        if isinstance(answer, Redirect):
            return _see_other(answer.location)
        shared = {"page": name, "form_key": form_key, "signed_in": signed_in}
        # In a thread, since a page of long messages would hold up turns.
        html = await asyncio.to_thread(render, answer.template, shared | answer.values)
        headers = _HEADERS | ({"WWW-Authenticate": "Bearer"} if answer.status == 401 else {})
        return web.Response(
            text=html, status=answer.status, content_type="text/html", headers=headers
        )

    def _check_token(self, visit: Visit) -> Screen | Redirect:
        then = _own_page(visit.text("then", 10_000))
        if same(visit.text("token", 10_000).strip(), self._token):
            return Redirect(then)
        return Screen("sign-in", status=401, then=then, wrong=True)

    def _sign_in(self, request: web.Request, then: Redirect) -> web.Response:
        # Behind a proxy that ends TLS, only these headers tell that the browser used it.
        told = (request.headers.get(name, "") for name in ("Origin", "X-Forwarded-Proto"))
        response = _see_other(then.location)
        response.set_cookie(
            _COOKIE,
            self._sessions.start(time.time()),
            max_age=SESSION_SECONDS,
            httponly=True,
            samesite="Strict",
            secure=request.secure or any(value.startswith("https") for value in told),
        )
        return response


async def _fields(request: web.Request) -> Mapping[str, object]:
    try:
        return await request.post() if request.method == "POST" else request.query
    except ValueError, LookupError:
        raise BadRequest("The form is malformed, or not in the encoding it names.") from None


def _own_page(address: str) -> str:
    return address if _OWN_PAGE.fullmatch(address) else "/"


def _problem(status: int, title: str, cause: str) -> Screen:
    return Screen("problem", status=status, title=title, cause=cause)


def _see_other(location: str) -> web.Response:
    return web.Response(status=303, headers=_HEADERS | {"Location": location})


def _sign_out() -> web.Response:
    response = _see_other("/")
    response.del_cookie(_COOKIE)
    return response
