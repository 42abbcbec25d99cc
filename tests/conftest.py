import os

import postgres
import pytest
from hypothesis import settings

from turnpost.http import Http

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("quick")

# No SDK may look for real credentials.
os.environ |= {
    "AWS_ACCESS_KEY_ID": "testing",
    "AWS_SECRET_ACCESS_KEY": "testing",
    "AWS_EC2_METADATA_DISABLED": "true",
}


@pytest.fixture
async def http():
    client = Http()
    yield client
    await client.close()


@pytest.fixture(scope="session")
def postgres_server():
    with postgres.running() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    """An empty database of each kind."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/turnpost.db"
    return request.getfixturevalue("postgres_server").new_database()


@pytest.fixture(params=["telegram", "slack", "github"])
def platform(request):
    return request.param
