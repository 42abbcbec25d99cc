import itertools

import pytest

from turnpost.adapters.github.cache import Cache


@pytest.mark.parametrize(
    ("seconds", "size", "expected"),
    [(60, 2, [0, 1, 0]), (0, 2, [0, 1, 2]), (60, 1, [0, 1, 2])],
    ids=["remembered", "expired", "crowded out"],
)
async def test_answers_are_bounded_in_age_and_number(seconds, size, expected):
    cache, serials = Cache(seconds, size), itertools.count()

    async def fetch():
        return next(serials)

    assert [await cache.get(key, fetch) for key in "aba"] == expected
