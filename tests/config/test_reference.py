"""docs/configuration.md against the settings classes."""

import re
import tomllib
from pathlib import Path

from pydantic import SecretStr

from turnpost.config import Settings, adapter_type, installed_platforms, shape

PAGE = (Path(__file__).parents[2] / "docs/configuration.md").read_text(encoding="utf-8")
ROW = re.compile(r"^\| `([\w.]+)` \| (?:`(.*?)`|(required|none)) \|", re.MULTILINE)


def written(field):
    if field.is_required():
        return "required"
    match field.default:
        case None:
            return "none"
        case SecretStr() as secret:
            return secret.get_secret_value()
        case tuple(items):
            return list(items)
        case str() | int() | float() | dict() as plain:
            return plain
        case other:
            return str(other)


def test_every_setting_is_listed_with_its_default():
    fields = dict(shape.fields(Settings))
    for name in installed_platforms():
        fields |= shape.fields(adapter_type(name).settings_type, (name,))
    documented = {
        name: word or tomllib.loads(f"value = {literal}")["value"]
        for name, literal, word in ROW.findall(PAGE)
    }
    assert documented == {".".join(place): written(field) for place, field in fields.items()}


def test_the_examples_load(configured):
    toml, dotenv = re.findall("```(?:toml|ini)\n(.*?)```", PAGE, re.DOTALL)
    assert set(configured(toml, dotenv).platforms) == {"slack"}


def test_every_default_may_be_written_out(configured):
    rows = [(name, literal) for name, literal, _ in ROW.findall(PAGE) if literal]
    needed = {
        "mcp.NAME.url": '"http://127.0.0.1:1"',
        "schedules.NAME.cron": '"0 9 * * MON"',
        "schedules.NAME.prompt": '"Sum up"',
        "schedules.NAME.to": '"slack:T1:C1"',
    }
    settings = configured("\n".join(map(" = ".join, (dict(rows) | needed).items())))
    assert settings.platforms == {}
    assert settings.limits.model_dump() == Settings().limits.model_dump()
    assert [*settings.agents, *settings.mcp, *settings.schedules] == ["NAME"] * 3
