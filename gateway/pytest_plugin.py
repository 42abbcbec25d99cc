"""The `harness` fixture. Outside `turnpost.testing`, since pytest imports it on every run."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from turnpost.testing import Harness


@pytest.fixture
def harness(tmp_path: Path) -> Callable[..., Harness]:
    """`async with harness(agent) as bot` runs a gateway in the test's own folder."""
    from turnpost.testing import Harness

    return partial(Harness, folder=tmp_path)
