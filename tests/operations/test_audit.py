import time

import pytest
from msgspec.json import encode
from msgspec.structs import asdict, replace
from store.filling import ask_for_restart, ops_agent
from store.rummage import connected

from turnpost.store.rows import CallRow

NEW_YEAR = 1_767_225_600  # 2026, in UTC
CALL = CallRow("a", "r", "a", "slack:T1:C1", "slack:U1", "ops", "restart", "{}", NEW_YEAR, "done")


async def keep(operator, *calls):
    await operator.create_store()
    with connected(operator.url) as connection:
        rows = [asdict(replace(call, step=call.id)) for call in calls]
        connection.execute(CallRow.table.insert(), rows)


async def test_it_tells_who_asked_who_decided_and_how_it_ended(harness, operator):
    async with harness(ops_agent()[0]) as bot:
        ana = f"slack:{bot.platform.person_id('ana')}"
        for name, answer in (("billing", "yes"), ("search", "no")):
            await ask_for_restart(bot, name)
            await bot.ask(answer)
        done, denied = (await operator.run("audit")).splitlines()
        record, _ = await operator.records("audit", "--json")
        where = bot.platform.conversation()
    assert done.endswith(
        f'done       {ana} in {where}, approved by {ana}  ops: restart {{"name": "billing"}}'
    )
    assert f"denied by {ana}" in denied
    assert record["arguments"] == {"name": "billing"}
    assert record["at"] <= record["decided_at"] <= record["ended_at"]


async def test_filters(operator, database_url):
    operator.use(database_url)
    await keep(
        operator,
        CALL,
        replace(CALL, id="b", at=NEW_YEAR + 3600, conversation="slack:T1:C1:17.5", tool="scale"),
        replace(CALL, id="c", at=NEW_YEAR + 86400, conversation="slack:T1:C12", state="failed"),
        replace(CALL, id="d", at=time.time(), person="github:ana", agent="hitl", state="denied"),
        replace(CALL, id="e", at=NEW_YEAR - 1, conversation="slack:T2:C1", decided_by="github:ana"),
    )
    for options, expected in {
        "": "eabcd",
        "--person github:Ana": "ed",
        "--tool scale": "b",
        "--agent hitl": "d",
        "--conversation slack:T1:C1": "abd",
        "--conversation slack:T_": "",
        "--state failed --state denied": "cd",
        "--since 2026-01-01 --until 2026-01-02": "ab",
        "--until 2026-01-01T02:00+01:00": "ea",
        "--since 2h": "d",
        "--person slack:U1 --state done --since 2026-01-01": "ab",
    }.items():
        found = await operator.records("audit", "--json", *options.split())
        assert "".join(call["id"] for call in found) == expected, options


async def test_stored_text_cannot_steer_the_terminal(operator):
    hostile = "\x1b[2J\x9b31m\x07\r\n\u202e\u2028\U000e0041\x7f[bold]Zürich[/oops]"
    await keep(operator, replace(CALL, tool=hostile, arguments=encode({"x": hostile}).decode()))
    for options in ([], ["--json"]):
        line = (await operator.run("audit", *options)).removesuffix("\n")
        assert line.isprintable()
        assert line.count("[bold]Zürich[/oops]") == 2
    [record] = await operator.records("audit", "--json")
    assert (record["tool"], record["arguments"]) == (hostile, {"x": hostile})


async def test_a_long_trail_comes_whole(operator):
    arguments = encode({"text": "x" * 5000}).decode()
    ids = [f"{number:04}" for number in range(1000)]
    await keep(operator, *(replace(CALL, id=each, arguments=arguments) for each in ids))
    assert [call["id"] for call in await operator.records("audit", "--json")] == ids


@pytest.mark.parametrize(
    ("option", "value", "hint"),
    [
        ("--since", "yesterday", "2027-01-05"),
        ("--state", "ok", "done"),
        ("--person", "U1", "slack"),
    ],
)
async def test_a_bad_filter_is_explained(operator, option, value, hint):
    result = await operator.attempt("audit", option, value)
    assert result.exit_code == 2
    assert hint in result.stderr
