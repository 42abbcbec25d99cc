"""Who gets in, and who may act."""

import sqlite3
from http.cookies import SimpleCookie

import pytest
from hypothesis import given
from hypothesis import strategies as st

from turnpost.console.credentials import SESSION_SECONDS, Sessions
from turnpost.testing.harness import TOKEN

PAGES = ["conversations", "conversation", "turns", "find", "ignored", "approvals", "parts"]


def cookie_of(response):
    [cookie] = SimpleCookie(response.headers["Set-Cookie"]).values()
    return cookie


async def sign_in(visit, bot):
    cookie = cookie_of(await visit(bot, "/console/sign-in", {"token": TOKEN}, {}))
    return {"Cookie": f"{cookie.key}={cookie.value}"}


async def test_without_the_token_every_page_is_the_form(harness, visit):
    strangers = [
        {},
        {"Authorization": "Bearer wrong"},
        {"Authorization": f"Basic {TOKEN}"},
        {"Cookie": f"turnpost_session={TOKEN}"},
    ]
    async with harness() as bot:
        for headers in strangers:
            for path in ["/", "/console/playground", *(f"/console/{name}" for name in PAGES)]:
                page = await visit(bot, path, headers=headers)
                assert (page.status, page.value("then")) == (401, path)
            assert (await visit(bot, "/console/playground", {"prompt": "x"}, headers)).status == 401
            assert (await visit(bot, "/metrics", headers=headers)).status == 401
        refused = await visit(bot, "/console/sign-in", {"token": "wröng"}, {})
    assert (refused.status, "Set-Cookie" in refused.headers) == (401, False)
    assert "not this server's token" in refused.text
    assert not bot.model.prompts


async def test_the_cookie_is_guarded_and_opens_only_the_console(harness, visit):
    async with harness() as bot:
        cookie = cookie_of(await visit(bot, "/console/sign-in", {"token": f"{TOKEN}\n"}, {}))
        assert (cookie["httponly"], cookie["samesite"], cookie["secure"]) == (True, "Strict", "")
        assert TOKEN not in cookie.value
        for proxied in ({"X-Forwarded-Proto": "https"}, {"Origin": "https://bot.example"}):
            answer = await visit(bot, "/console/sign-in", {"token": TOKEN}, proxied)
            assert cookie_of(answer)["secure"]
        assert (await visit(bot, "/metrics", headers=await sign_in(visit, bot))).status == 401


async def test_a_session_holds_wherever_the_token_is_the_same(harness, visit):
    async with harness() as bot:
        session = await sign_in(visit, bot)
    for token, status in ((TOKEN, 200), ("another-token-0123456789", 401)):
        async with harness(config={"server": {"token": token}}) as bot:
            assert (await visit(bot, "/", headers=session)).status == status


def test_a_session_expires_and_cannot_be_extended():
    sessions = Sessions(TOKEN)
    session = sessions.start(1000)
    assert sessions.is_live(session, 999 + SESSION_SECONDS)
    assert not sessions.is_live(session, 1000 + SESSION_SECONDS)
    assert not sessions.is_live(f"9{session}", 1000)


@given(st.text() | st.from_regex(r"\d+\.\w*\.\w*", fullmatch=True))
def test_no_other_text_is_a_session(text):
    assert not Sessions(TOKEN).is_live(text, 0)


async def test_signing_in_leads_only_to_the_console(harness, visit):
    own = "/console/turns?outcome=failed"
    async with harness() as bot:
        for then in (own, "//else.example", "/\\else.example", "https://else.example", "/?\nA: b"):
            answer = await visit(bot, "/console/sign-in", {"token": TOKEN, "then": then}, {})
            assert answer.headers["Location"] == (own if then == own else "/")


async def test_an_action_needs_the_form_key_of_its_own_session(harness, visit):
    async with harness() as bot:
        mine, other = await sign_in(visit, bot), await sign_in(visit, bot)
        key = (await visit(bot, "/", headers=other)).value("form_key")
        for action in ("playground", "parts", "sign-out"):
            for form in ({"prompt": "hi"}, {"prompt": "hi", "form_key": key}):
                assert (await visit(bot, f"/console/{action}", form, mine)).status == 403
        assert not bot.model.prompts
        form = {"prompt": "hi", "form_key": key}
        assert (await visit(bot, "/console/playground", form, other)).status == 200


@pytest.mark.parametrize("fault", ["database", "request"])
async def test_a_fault_gives_a_page_that_names_it(harness, visit, tmp_path, fault):
    async with harness() as bot:
        if fault == "database":
            connection = sqlite3.connect(tmp_path / "turnpost.db")
            connection.execute("DROP TABLE turns")
            connection.close()
        for path, status, cause in {
            "database": [("/", 503, "turnpost.db: no such table: turns")],
            "request": [
                ("/?period=year", 400, "one of: day, hour, month"),
                ("/console/turns?before=nan", 400, "“before”"),
                (f"/console/conversation?turn={2**63}", 400, "whole number"),
                (f"/console/find?q={'x' * 1001}", 400, "at most 1,000 characters"),
                ("/console/conversation?key=none", 404, "No conversation has this key"),
                ("/console/else", 404, "nothing at this address"),
            ],
        }[fault]:
            page = await visit(bot, path)
            assert page.status == status
            assert cause in page.text
            assert page.headers["Content-Security-Policy"].startswith("default-src 'none'")


async def test_a_form_in_an_unknown_encoding_is_refused(harness, visit):
    headers = {"Content-Type": "application/x-www-form-urlencoded; charset=none"}
    async with harness() as bot:
        assert (await visit(bot, "/console/sign-in", {"token": "x"}, headers)).status == 400
