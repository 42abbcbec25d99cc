import pytest

from turnpost.adapters.telegram import Telegram, TelegramSettings
from turnpost.testing.telegram import FakeTelegram


@pytest.fixture
async def fake():
    async with FakeTelegram() as server:
        yield server


@pytest.fixture
def connect(fake, http):
    def connect(listening=False, **changes):
        return Telegram(TelegramSettings(**fake.settings(listening) | changes), http)

    return connect


@pytest.fixture
async def telegram(connect):
    adapter = connect()
    await adapter.start("", {"help": "What I can do", "clear": "Forget this conversation"})
    return adapter
