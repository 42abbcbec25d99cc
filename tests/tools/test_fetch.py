"""No test here can reach anything but its own server: see `only_loopback`."""

import asyncio
import gzip
import json
from ipaddress import IPv4Address, ip_address
from types import SimpleNamespace

import aiohttp
import pytest
from aiohttp import web
from hypothesis import given
from hypothesis import strategies as st
from network import Network
from yarl import URL

from turnpost.contracts.agent import Agent, Bot, Context, PlatformConfig, ToolError
from turnpost.messages import Event, File, Message, OutputFormat, Person, Quote
from turnpost.testing.server import FakeServer
from turnpost.tools import tool
from turnpost.tools.addresses import is_public
from turnpost.tools.fetch import Fetch
from turnpost.tools.page_text import page_text

HTML = """<title>Notes</title><style>p {}</style><script>alert("x")</script>
<h2>Caf&eacute;</h2><p>Read   <a href="/more?a=1&amp;b=2">more</a>.<ul><li>one<li>two</ul>
<pre>if x:
    y</pre>"""


class Site(FakeServer):
    def __init__(self):
        super().__init__()
        self.hosts = []
        self.given = {}
        self.app.router.add_get("/{page}", self._serve)

    def at(self, path):
        return self.url.replace("127.0.0.1", "site.test") + path

    async def _serve(self, request):
        self.hosts.append(request.url.host)
        match request.match_info["page"]:
            case "notes":
                return web.Response(text=HTML, content_type="text/html")
            case "latin":
                return web.Response(text="café", charset="latin-1")
            case "given":
                return web.Response(**self.given)
            case "go":
                raise web.HTTPFound(request.query.get("to", "/go"))
            case "huge":
                headers = {"Content-Encoding": "gzip", "Content-Type": "text/plain"}
                return web.Response(body=gzip.compress(b"a" * 20_000_000, 1), headers=headers)
            case "picture":
                return web.Response(body=b"\x89PNG", content_type="image/png")
            case "slow":
                await asyncio.Event().wait()
        raise web.HTTPNotFound


@pytest.fixture(autouse=True)
def only_loopback(monkeypatch):
    """Were the guard to fail, the test fails before any socket is opened."""
    request = aiohttp.request

    def guarded(method, url, **options):
        assert URL(options["proxy"] or url).host == "127.0.0.1"
        return request(method, url, **options)

    monkeypatch.setattr(aiohttp, "request", guarded)


@pytest.fixture
async def site():
    async with Site() as server:
        yield server


async def resolve(host):
    known = {
        "site.test": ["127.0.0.1"],
        "other.test": ["127.0.0.1"],
        "inside.test": ["10.0.0.5"],
        "mixed.test": ["127.0.0.1", "10.0.0.5"],
    }
    return known.get(host, [])


def local_fetch(resolver=resolve, **options):
    return Fetch(resolver, lambda address: str(address) == "127.0.0.1", **options)


async def read(url, **options):
    return await local_fetch(**options).call({"url": url}, None)


async def test_a_page_is_read_as_text(site):
    assert (await read(site.at("/go?to=/notes"))).splitlines() == [
        "Notes",
        "## Café",
        f"Read more <{site.at('/more?a=1&b=2')}>.",
        "- one",
        "- two",
        "if x:",
        "    y",
    ]
    assert await read(site.at("/latin")) == "café"
    assert set(site.hosts) == {"site.test"}


@pytest.mark.parametrize(
    ("content_type", "start", "encoding", "text"),
    [
        ("text/html", '<meta charset="windows-1251">', "cp1251", "привет"),
        ("text/html", "<META content='text/html; charset=Shift_JIS'>", "cp932", "手順①"),
        ("application/xhtml+xml", '<?xml version="1.0" encoding="gb2312"?>', "gbk", "朱镕基"),
        ("text/html; charset=utf-8", '<meta charset="windows-1251">', "utf-8", "привет"),
        ("text/html", '<meta charset="utf-16">', "utf-8", "café"),
        ("text/html", '<meta charset="{{ charset }}"><meta charset=punycode>', "utf-8", "café"),
        ("text/plain", "", "utf-8", '<meta charset="koi8-r"> é'),
        ("text/plain; charset=iso-8859-1", "", "cp1252", "“5 €”"),
        ("text/plain; charset=iso-8859-1", "", "utf-8-sig", "café"),
        ("text/plain", "", "utf-16", "café"),
        ("text/plain; charset=utf8mb4", "", "utf-8", "café"),
        ("text/plain; charset=punycode", "", "utf-8", "café"),
        ("text/html; charset=x-sjis", "<meta charset=shift_jis>", "cp932", "手順"),
    ],
)
async def test_a_page_is_decoded_as_a_browser_would(site, content_type, start, encoding, text):
    site.given = {
        "body": (start + text).encode(encoding),
        "headers": {"Content-Type": content_type},
    }
    assert await read(site.at("/given")) == text


async def test_paragraphs_in_cells_and_items_keep_their_rows(site):
    rows = "<tr><td><p>Plan</p></td>\n<td><div>Price</div><tr><th><p>Pro<td>9<br>a month"
    page = f"<table>{rows}</table><ul><li>\n<p>one</p><li><li><h3>two</h3></ul>"
    site.given = {"text": page, "content_type": "text/html"}
    assert (
        await read(site.at("/given")) == " | Plan | Price\n | Pro | 9\na month\n- one\n-\n- ### two"
    )


async def test_a_long_header_does_not_hide_the_page(site):
    site.given = {"text": "hello", "headers": {"Content-Security-Policy": "a.test " * 3000}}
    assert await read(site.at("/given")) == "hello"


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ('<base href="/v2/"><base href="/v3/"><a href="x">x</a>', "x <http://site.test/v2/x>"),
        ('<base href="//["><a href="x">x</a>', "x <http://site.test/docs/x>"),
        ("10<sup>6</sup> for <del>$5</del>4", "10^6 for ~~$5~~4"),
        ("<select><option>1<option>2</select><summary>Why?</summary>So.", "1\n2\nWhy?\nSo."),
    ],
)
def test_markup_keeps_its_meaning(html, text):
    assert page_text(html, "http://site.test/docs/a", 100) == text


async def test_size_is_bounded_after_decompression(site):
    text = await read(site.at("/huge"), max_bytes=1000)
    assert text == "a" * 1000 + "\n(The rest of the page is left out.)"


async def test_time_is_bounded(site):
    with pytest.raises(ToolError, match="did not answer within"):
        await read(site.at("/slow"), timeout_seconds=0.05)


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("/gone", "answered 404"),
        ("/picture", "image/png, not text"),
        ("/go", "redirects more than 5"),
        ("/go?to=http://10.0.0.5/", "not a public address"),
        ("/go?to=http://inside.test/", "not a public address"),
        ("/go?to=http://mixed.test/", "not a public address"),
        ("/go?to=http://unknown.test/", "cannot find the host"),
        ("/go?to=ftp://site.test/", "http or https"),
    ],
)
async def test_a_failure_names_its_cause(site, path, cause):
    with pytest.raises(ToolError, match=cause):
        await read(site.at(path))


async def test_it_connects_to_the_address_that_it_checked(site):
    answers = [["10.0.0.5"], ["127.0.0.1"]]

    async def changing(_):
        return answers.pop()

    assert await read(site.at("/latin"), resolver=changing) == "café"
    assert answers == [["10.0.0.5"]]


@pytest.mark.parametrize(
    "host",
    [
        *("site.test", "127.0.0.1", "127.1", "2130706433", "0x7f.1", "0177.0.0.1", "127.0.0.1."),
        *("１２７.０.０.１", "[::ffff:127.0.0.1]"),
    ],
)
async def test_loopback_is_refused_however_it_is_spelt(site, host):
    with pytest.raises(ToolError, match="not a public address"):
        await Fetch(resolve).call({"url": site.url.replace("127.0.0.1", host) + "/notes"}, None)
    assert site.hosts == []


def test_only_global_unicast_addresses_are_public():
    private = """0.0.0.0 10.1.2.3 100.64.0.1 169.254.1.1 172.16.0.1 192.168.0.1 224.0.0.1 240.0.0.1
        :: ::1 ::10.0.0.1 fe80::1 fec0::1 fd00::1 ff0e::1 2002:a00:1:: 2001::1 64:ff9b:1::1"""
    assert [address for address in private.split() if is_public(ip_address(address))] == []
    assert is_public(ip_address("93.184.216.34"))
    assert is_public(ip_address("2606:2800:220:1::1"))


@given(st.ip_addresses(v=4), st.sampled_from(["::ffff:", "64:ff9b::"]))
def test_an_ipv4_address_is_judged_alike_inside_an_ipv6_one(address: IPv4Address, prefix):
    assert is_public(ip_address(f"{prefix}{address}")) == is_public(address)


@pytest.mark.parametrize(
    "url", [None, 3, "", "site.test", "file:///x", "http://a:b@site.test", "http://a:x", "http://["]
)
def test_a_bad_address_is_refused_before_approval(url):
    with pytest.raises(ToolError, match="argument url"):
        local_fetch().check({"url": url})


@given(st.lists(st.sampled_from([*"<>/&;[]!-= \"'", "a", "pre", "href", "//[", "svg", "#"])))
def test_any_markup_gives_text(pieces):
    assert page_text("start " + "".join(pieces), "http://site.test/", 100).startswith("start")


async def test_the_proxy_is_given_the_checked_address(site, monkeypatch, tmp_path):
    async with Network(monkeypatch, tmp_path) as network:
        url = await network.front(f"{site.url}/latin", "site.test")
        with pytest.raises(ToolError, match="Certificate"):
            await read(url)
        network.trust()
        network.use_proxy(no_proxy="site.test")
        assert (await read(url), network.tunnels) == ("café", [])
        network.use_proxy()
        assert await read(url) == await read(url, proxy_resolves=True) == "café"
        assert network.tunnels == [f"127.0.0.1:{URL(url).port}", f"site.test:{URL(url).port}"]
        with pytest.raises(ToolError, match="Certificate"):
            await read(url.replace("site.test", "other.test"))


PAGE = "https://site.test/a"
ANA, OTHER_BOT = Person("1", "ana"), Person("2", "ci", is_bot=True)
READER = Agent(tools=[Fetch(resolve)])
INSIDER = Agent(knowledge=["runbooks"], tools=READER.tools)
QUOTE = Quote("forwarded", PAGE)


def needs_approval(text="look it up", *, public=False, quotes=(), calls=(), results=(), **changes):
    event = Event(
        key="1", conversation="slack:T:C", chat="C", sender=ANA, text=text, public=public,
        quotes=quotes,
    )  # fmt: skip
    fields = {
        "agent": READER,
        "event": event,
        "request": event,
        "history": [],
        "platform_config": PlatformConfig(OutputFormat.PLAIN),
        "model": None,
        "bot": Bot("turnpost"),
        "runtime": SimpleNamespace(arguments=[*map(json.dumps, calls)], results=results),
    }
    return READER.tools[0].needs_approval({"url": PAGE}, Context(**fields | changes))


@pytest.mark.parametrize(
    ("situation", "expected"),
    [
        ({}, False),
        ({"history": [Message("user", "hi", ANA)], "public": True}, False),
        ({"callers": (Agent(),), "agents": [READER]}, False),
        ({"history": [Message("user", "hi", ANA)]}, True),
        ({"agent": INSIDER}, True),
        ({"agent": Agent(mcp=["books"])}, True),
        ({"agent": Agent(tools=[tool(lambda: "", name="payroll")])}, True),
        ({"callers": (INSIDER,)}, True),
        ({"callers": (Agent(),), "agents": [READER, INSIDER]}, True),
        ({"background": [QUOTE]}, True),
        ({"quotes": (QUOTE,)}, True),
        ({"files": [File("a.png", "image/png", b"")]}, True),
    ],
)
def test_a_composed_address_needs_approval_beside_private_material(situation, expected):
    assert needs_approval(**situation) == expected


@pytest.mark.parametrize(
    ("situation", "expected"),
    [
        ({"text": f"Read {PAGE}."}, False),
        ({"text": f"see [this]({PAGE}), please"}, False),
        ({"history": [Message("user", f"<{PAGE}>", ANA)]}, False),
        ({"calls": [{"q": "cats"}], "results": [json.dumps({"url": PAGE})]}, False),
        ({"text": f"{PAGE}bc {PAGE}/b {PAGE}.html {PAGE}?x=1 http://x.test/?to={PAGE}"}, True),
        ({"history": [Message("assistant", PAGE), Message("user", PAGE, OTHER_BOT)]}, True),
        ({"calls": [{"url": PAGE}], "results": [f"not approved: {PAGE}"]}, True),
        ({"calls": [{"q": "SITE.test%2Fa"}], "results": [PAGE]}, True),
    ],
)
def test_an_address_that_the_model_did_not_compose_needs_none(situation, expected):
    assert needs_approval(agent=INSIDER, **situation) == expected
