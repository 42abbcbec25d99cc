import sys

import pytest


@pytest.fixture(autouse=True)
def _isolated(monkeypatch, tmp_path):
    """Agent files leave nothing imported, and embeddings are cached for this test alone."""
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    yield
    for name, module in [*sys.modules.items()]:
        if str(vars(module).get("__file__")).startswith(str(tmp_path)):
            del sys.modules[name]
