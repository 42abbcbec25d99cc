import pytest

from turnpost.store import Store
from turnpost.store.schema import database_at


@pytest.fixture
def store_at(tmp_path):
    return lambda url: Store(database_at(url, tmp_path))


@pytest.fixture
async def store(store_at, database_url):
    async with store_at(database_url) as opened:
        yield opened


@pytest.fixture
def file(tmp_path):
    return tmp_path / "turnpost.db"


@pytest.fixture
def file_url(file):
    return f"sqlite:///{file}"
