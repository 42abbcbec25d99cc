import asyncio
import json
import sys
from pathlib import Path

import pytest
import sqlalchemy as sa
import typer

from turnpost.cli.checks import examine
from turnpost.cli.doctor import report
from turnpost.store import Store
from turnpost.store.rows import Note
from turnpost.store.schema import database_at
from turnpost.testing import Answer

BOOKS = Path(__file__).parents[1] / "tools/books_server.py"


@pytest.fixture
def doctor(tmp_path, capsys):
    """Returns each failed check's subject, with its cause and fix."""

    async def run(sections, timeout=60):
        config = tmp_path / "turnpost.toml"
        config.write_text(
            "".join(
                f"{section}.{name} = {json.dumps(value)}\n".removeprefix(".")
                for section, values in sections.items()
                for name, value in values.items()
            )
        )
        try:
            await report(config, timeout)
            status = 0
        except typer.Exit as stop:
            status = stop.exit_code
        run.output = capsys.readouterr().out
        checks = run.output.replace("\n      fix:", " fix:").splitlines()
        failed = [line.removeprefix("FAIL  ") for line in checks if line.startswith("FAIL")]
        assert status == bool(failed)
        assert all(" fix: " in line for line in failed)
        return dict(line.split(": ", 1) for line in failed)

    return run


async def test_a_sound_setup_passes_and_nothing_is_created(doctor, fakes, tmp_path):
    sections = {name: fakes[name].settings(listening=True) for name in ("slack", "telegram")}
    sections["model"] = fakes["model"].settings()
    sections["agents.a"], sections["agents.b"] = {"model": "large"}, {"model": "answer"}
    assert await doctor(sections) == {}
    assert sorted(seen.model for seen in fakes["model"].prompts) == ["answer", "large", "router"]
    assert [path.name for path in tmp_path.iterdir()] == ["turnpost.toml"]


async def test_every_fault_is_reported_in_one_run(doctor, fakes):
    model = fakes["model"].settings()
    fakes["model"].script = lambda seen: Answer(status=404) if seen.model == "router" else "yes"
    failed = await doctor(
        {
            "": {"builtin_agents": ["nobody"], "database_url": "mysql://ana:db-password@db/x"},
            "telegram": fakes["telegram"].settings() | {"token": "1:wrong-token"},
            "slack": {"allow": ["U1"]},
            "model": model,
            "model.fallback": {"base_url": model["base_url"], "api_key": "wrong-model-key"},
            "mcp.gone": {"command": ["./no-such-program"]},
            "mcp.books": {"command": [sys.executable, str(BOOKS)], "auto_approve": ["typo"]},
        }
    )
    assert set(failed) == {
        *("agents", "database", "telegram token", "slack"),
        *("model.router_name", "model.fallback", "mcp.gone", "mcp.books"),
    }
    assert "model.fallback.api_key" in failed["model.fallback"]
    assert "auto_approve" in failed["mcp.books"]
    for secret in ("db-password", "wrong-token", "wrong-model-key"):
        assert secret not in doctor.output


async def test_a_wrong_config_is_the_only_finding(doctor):
    assert "server.prot" in (await doctor({"server": {"prot": 1}}))["config"]


async def test_a_schedule_needs_its_platform_and_a_bot_its_model(doctor):
    schedule = {"cron": "0 9 * * *", "prompt": "Sum up", "to": "slack:T1:C1"}
    assert set(await doctor({"schedules.a": schedule})) == {"schedules.a", "model"}


async def test_a_schedule_is_checked_as_start_up_would(doctor, fakes):
    schedule = {"cron": "0 9 * * *", "prompt": "Sum up", "to": "slack:C1"}
    failed = await doctor({"slack": fakes["slack"].settings(), "schedules.a": schedule})
    assert "slack:<team id>:<channel id>" in failed["schedules.a"]


async def test_a_line_that_a_variable_overrides_is_named(tmp_path, monkeypatch):
    (config := tmp_path / "turnpost.toml").write_text('[bot]\nname = "file"')
    monkeypatch.setenv("TURNPOST_BOT__NAME", "variable")
    monkeypatch.setenv("TURNPOST_SERVER__PORT", "1")
    findings = await examine(config, 20)
    assert [each.subject for each in findings if "overrides" in each.detail] == ["bot.name"]


async def test_a_check_that_hangs_is_given_up(doctor, fakes):
    fakes["model"].script = lambda seen: Answer(wait=asyncio.Event())
    failed = await doctor({"model": fakes["model"].settings()}, timeout=0.05)
    assert "no answer within" in failed["model"]


async def test_the_database_tells_who_has_paired_and_its_release(doctor, fakes, database_url):
    sections = {
        "": {"database_url": database_url},
        "model": fakes["model"].settings(),
        "slack": fakes["slack"].settings() | {"allow": []},
    }
    assert set(await doctor(sections)) == {"slack access"}
    database = database_at(database_url, Path())
    assert sa.inspect(database.engine).get_table_names() == []

    async def pair(transaction):
        transaction.put(Note("admin slack:U1", "ana", 0))

    async with Store(database) as store:
        await store.write(pair)
        assert await doctor(sections) == {}
        with database.engine.begin() as connection:
            connection.exec_driver_sql(
                "UPDATE alembic_version SET version_num = 'turnpost_9999' "
                "WHERE version_num > 'turnpost' AND version_num < 'turnposu'"
            )
        assert "newer release" in (await doctor(sections))["database"]
