import pytest
from aiohttp import web
from msgspec.structs import replace
from yarl import URL

from turnpost.adapters.slack import Slack, SlackSettings
from turnpost.adapters.slack.files import may_see_token
from turnpost.contracts.adapter import Refused
from turnpost.messages import Attachment
from turnpost.testing.server import FakeServer


class Host(FakeServer):
    """Serves a file, or redirects to `target`, and notes who brought a token."""

    def __init__(self):
        super().__init__()
        self.target, self.tokens = "", []
        self.app.router.add_get("/file", self._file)

    async def _file(self, request):
        self.tokens.append(request.headers.get("Authorization"))
        if self.target:
            return web.Response(status=302, headers={"Location": self.target})
        return web.Response(body=b"content")


@pytest.fixture
async def home():
    async with Host() as host:
        yield host


@pytest.fixture
def fetch(home, http):
    slack = Slack(SlackSettings(token="xoxb-1", api_url=f"{home.url}/api/"), http)
    return lambda url: slack.download(Attachment("a.txt", "text/plain", url), 100)


def uploaded(fake, slack, content=b"disk full", media_type="text/plain"):
    return slack.parse(fake.upload("a", content, media_type)).attachments[0]


@pytest.mark.parametrize("media_type", ["text/plain", "text/html"])
async def test_a_file_up_to_the_limit_is_downloaded(fake, slack, media_type):
    assert await slack.download(uploaded(fake, slack, media_type=media_type), 9) == b"disk full"


@pytest.mark.parametrize("stated", [9, 1, None])
async def test_a_larger_file_is_refused_whatever_size_it_states(fake, slack, stated):
    with pytest.raises(Refused, match="larger than"):
        await slack.download(replace(uploaded(fake, slack), size=stated), 8)


async def test_the_sign_in_page_is_not_the_file(fake, slack):
    fake.scopes.remove("files:read")
    with pytest.raises(Refused, match="files:read"):
        await slack.download(uploaded(fake, slack), 100)


async def test_a_deleted_file_is_said_to_be_gone(home, fetch):
    with pytest.raises(Refused, match="no longer"):
        await fetch(f"{home.url}/deleted")


async def test_the_token_does_not_follow_a_redirect_elsewhere(home, fetch):
    async with Host() as other:
        home.target = f"{other.url}/file"
        assert await fetch(f"{home.url}/file") == b"content"
    assert (home.tokens, other.tokens) == (["Bearer xoxb-1"], [None])


async def test_a_file_stored_elsewhere_is_not_requested(fetch):
    async with Host() as other:
        for url in (f"{other.url}/file", ""):
            with pytest.raises(Refused, match="not stored in Slack"):
                await fetch(url)
    assert other.tokens == []


async def test_redirects_in_a_circle_end(home, fetch):
    home.target = "/file"
    with pytest.raises(Refused, match="leads nowhere"):
        await fetch(f"{home.url}/file")


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://files.slack.com/a", True),
        ("https://files.slack-gov.com/a", True),
        ("http://files.slack.com/a", False),
        ("https://files.slack.com:8443/a", False),
        ("https://files.slack.com.example/a", False),
        ("https://files.slack.com@example.com/a", False),
        ("https://notslack.com/a", False),
    ],
)
def test_which_hosts_are_slacks(url, expected):
    assert may_see_token(URL(url), URL("https://slack.com/api/")) is expected
