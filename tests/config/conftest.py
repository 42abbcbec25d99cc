import os
from unittest.mock import patch

import pytest

from turnpost.config import load


@pytest.fixture
def configured(tmp_path):
    """Loads a config file, a `.env` and variables, and leaves the environment as it was."""

    def configure(toml="", dotenv="", **variables):
        for name, content in (("turnpost.toml", toml), (".env", dotenv)):
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        os.environ.update(variables)
        return load(tmp_path / "turnpost.toml")

    others = {name: value for name, value in os.environ.items() if "TURNPOST_" not in name}
    with patch.dict(os.environ, others, clear=True):
        yield configure
