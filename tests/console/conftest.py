import html
import re
from dataclasses import dataclass
from urllib.parse import urlencode

import pytest

from turnpost.testing.harness import TOKEN


@dataclass
class Seen:
    status: int
    headers: dict
    html: str

    @property
    def text(self):
        main = self.html.partition("<main")[2]
        return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", main)).split())

    def link(self, label):
        found = re.search(rf'href="([^"]*)">{label}</a>', self.html)
        return found and html.unescape(found[1])

    def value(self, name):
        return html.unescape(re.search(rf'name="{name}" value="([^"]*)"', self.html)[1])


@pytest.fixture
def visit(http):
    """Asks a harness for a page, with the bearer token unless given other headers."""

    async def visit(bot, path, form=None, headers=None):
        headers = {"Authorization": f"Bearer {TOKEN}"} if headers is None else headers
        response = await http.request(
            "GET" if form is None else "POST",
            bot.url + path,
            headers={"Content-Type": "application/x-www-form-urlencoded"} | headers,
            body=form and urlencode(form).encode(),
        )
        return Seen(response.status, response.headers, response.body.decode())

    return visit


@pytest.fixture
def put():
    async def put(bot, rows):
        async def change(transaction):
            for row in rows:
                transaction.put(row)

        await bot.gateway.store.write(change)

    return put
