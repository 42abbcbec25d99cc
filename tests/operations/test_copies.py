"""`backup` and `move`, and what every command does without a database."""

import asyncio
import subprocess
import sys

import pytest
import sqlalchemy as sa
from msgspec.structs import asdict
from store.filling import LASTING, check_that_it_resumes, leave_unfinished_work, ops_agent
from store.rummage import connected, contents

from turnpost.store.rows import Note, TurnRow


@pytest.mark.parametrize(
    "command",
    [
        "audit",
        "parts --retry-all",
        "backup copy.db",
        "move postgresql://127.0.0.1:1/none",
        "export slack:U1",
        "erase slack:U1 --yes",
        "admins",
    ],
)
async def test_a_mistyped_path_creates_nothing(operator, tmp_path, command):
    operator.use("sqlite:///turnpots.db")
    assert "no database at" in await operator.refusal(*command.split())
    assert [each.name for each in tmp_path.iterdir()] == ["turnpost.toml"]


async def test_commands_migrate_nothing(operator, database_url):
    operator.use(database_url)
    with connected(database_url) as connection:
        connection.execute(sa.text("CREATE TABLE alembic_version (version_num TEXT)"))
    assert "no tables of turnpost's" in await operator.refusal("audit")
    for revision, cause in (("turnpost_0000", "older"), ("turnpost_9999", "newer")):
        with connected(database_url) as connection:
            connection.execute(sa.text(f"INSERT INTO alembic_version VALUES ('{revision}')"))
        assert f"{cause} release" in await operator.refusal("audit")


async def test_a_backup_of_a_live_file_can_be_served_from(harness, operator, tmp_path):
    copy = tmp_path / "it's a copy.db"
    async with harness() as bot:
        await bot.ask("before the backup")
        await operator.run("backup", copy)
        assert copy.stat().st_mode & 0o777 == 0o600
        await bot.ask("after the backup")
        await bot.stop()
        bot.config["database_url"] = f"sqlite:///{copy}"
        await bot.start()
        await bot.ask("what did I say?")
    assert "before the backup" in bot.model.prompts[-1].text
    assert "after the backup" not in bot.model.prompts[-1].text


async def test_a_backup_overwrites_nothing_and_leaves_no_half(operator, tmp_path):
    await operator.create_store()
    (precious := tmp_path / "precious").write_text("mine")
    (link := tmp_path / "link").symlink_to(tmp_path / "nowhere")
    before = {*tmp_path.iterdir()}
    for file in (precious, link, tmp_path, tmp_path / "turnpost.db"):
        assert "overwrites nothing" in await operator.refusal("backup", file)
    assert "No such file" in await operator.refusal("backup", tmp_path / "absent" / "copy.db")
    with (tmp_path / "turnpost.db").open("r+b") as file:
        file.seek(-4096, 2)
        file.write(b"\xff" * 4096)
    assert "malformed" in await operator.refusal("backup", tmp_path / "copy.db")
    assert {*tmp_path.iterdir()} == before
    assert precious.read_text() == "mine"


async def test_unfinished_work_resumes_after_a_move(harness, operator, postgres_server):
    (agent, restarted), target = ops_agent(), postgres_server.new_database()
    async with harness(agent, config={**LASTING}) as bot:
        assert "stop it first" in await operator.refusal("move", target)
        await leave_unfinished_work(bot)
        before = contents(operator.url)
        await operator.run("move", target)
        assert contents(target) == contents(operator.url) == before
        assert "name an empty database" in await operator.refusal("move", target)

        bot.config["database_url"] = operator.use(target)
        await bot.start()
        await check_that_it_resumes(bot, restarted)
    assert "pg_dump" in await operator.refusal("backup", "copy.db")
    assert "PostgreSQL database already" in await operator.refusal("move", target)


async def test_a_move_that_fails_moves_nothing(operator, postgres_server, tmp_path):
    await operator.create_store()
    target = postgres_server.new_database()
    with connected(operator.url) as connection:
        connection.execute(Note.table.insert().values(key="k", value="\\N\ttab\n", at=0.1))
        turn = TurnRow("slack:T:C", 1, "ref", "slack:U", 1, error="private \0 words")
        connection.execute(TurnRow.table.insert().values(asdict(turn)))
    refusal = await operator.refusal("move", target)
    assert "table turns" in refusal
    assert "private" not in refusal
    assert not any(contents(target).values())

    with connected(operator.url) as connection:
        connection.execute(TurnRow.table.delete())
    # In a process of its own, where no gateway has imported the tables.
    main = "from turnpost.cli import main; main()"
    command = [sys.executable, "-c", main, "move", target]
    printed = await asyncio.to_thread(subprocess.check_output, command, cwd=tmp_path, text=True)
    assert "Copied 1 row " in printed
    assert contents(target) == contents(operator.url)
