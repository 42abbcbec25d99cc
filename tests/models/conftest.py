import pytest

from turnpost.config.settings import ModelSettings
from turnpost.models import connect
from turnpost.testing.model import FakeModel


@pytest.fixture
async def fake():
    async with FakeModel() as server:
        yield server


@pytest.fixture(params=["openai", "bedrock"])
def provider(request):
    return request.param


@pytest.fixture
def model_with(fake, provider, http):
    return lambda **changes: connect(ModelSettings(**fake.settings(provider) | changes), http)


@pytest.fixture
def model(model_with):
    return model_with()
