import shutil
import sys
import tomllib
from pathlib import Path

import pytest

from turnpost.testing import Harness


@pytest.fixture
def examples(monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])  # loading an agent's file adds its folder
    return Path(__file__).parents[2] / "examples"


@pytest.fixture
def example(examples, tmp_path):
    """A gateway on a copy of an example's folder, with its config pointed at the fakes."""

    def run(name, **options):
        folder = shutil.copytree(examples / name, tmp_path / name)
        config = tomllib.loads((folder / "turnpost.toml").read_text(encoding="utf-8"))
        config.pop("server", None)  # any free port will do
        return Harness(folder=folder, config=config, **options)

    return run
