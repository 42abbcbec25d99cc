import asyncio

import pytest

from turnpost.contracts.capabilities import Role
from turnpost.http import NetworkError


@pytest.mark.parametrize(
    ("needed", "held", "role"),
    [
        ("write", "none", Role.NONE),
        ("write", "read", Role.NONE),
        ("write", "write", Role.MODERATOR),
        ("write", "admin", Role.ADMIN),
        ("read", "read", Role.USER),
        ("read", "none", Role.NONE),
        ("admin", "write", Role.NONE),
    ],
)
async def test_the_role_follows_the_permission(start, fake, event, needed, held, role):
    fake.permissions["ana"] = held
    assert await (await start(permission=needed)).role_of(event) == role


async def test_listed_admins_need_no_permission(start, fake, event):
    fake.permissions["ana"] = "none"
    assert await (await start(admins=["Ana"])).role_of(event) == Role.ADMIN


async def test_an_unknown_account_has_no_role(github, fake, event):
    fake.failures["/permission"] = 404
    assert await github.role_of(event) == Role.NONE


async def test_askers_share_one_request_even_if_the_first_leaves(github, fake, event):
    first, *others = (asyncio.create_task(github.role_of(event)) for _ in range(5))
    await asyncio.sleep(0)
    first.cancel()
    assert {*await asyncio.gather(*others), await github.role_of(event)} == {Role.MODERATOR}
    assert sum(call.endswith("/permission") for call in fake.calls) == 1


async def test_an_outage_is_raised_and_not_remembered(github, fake, event):
    fake.failures["/permission"] = 503
    with pytest.raises(NetworkError):
        await github.role_of(event)
    fake.failures.clear()
    assert await github.role_of(event) == Role.MODERATOR
