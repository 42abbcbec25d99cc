import asyncio
import json
import threading
from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING, Annotated, Literal

import pytest
from pydantic import Field

from turnpost.contracts.agent import Context, ToolError
from turnpost.tools import tool

if TYPE_CHECKING:
    import turnpost


@dataclass
class Window:
    day: date
    hours: int = 1


@tool(requires_approval=True)
def restart(
    name: Annotated[str, Field(description="The deployment")],
    zone: Literal["eu", "us"] = "eu",
    window: Window | None = None,
):
    """Restart a deployment."""
    return {"name": name, "zone": zone, "weekday": window and window.day.strftime("%a")}


def test_a_tool_is_described_by_its_function_and_stays_callable():
    assert (restart.spec.name, restart.spec.description) == ("restart", "Restart a deployment.")
    schema = restart.spec.input_schema
    assert schema["required"] == ["name"]
    assert schema["properties"]["name"] == {"type": "string", "description": "The deployment"}
    assert (restart.requires_approval, restart.repeatable) == (True, False)
    assert restart("web", "us") == {"name": "web", "zone": "us", "weekday": None}


async def test_arguments_arrive_as_their_types_and_results_leave_as_json():
    result = await restart.call({"name": "wëb", "window": {"day": "2027-01-04"}}, None)
    assert result == '{"name":"wëb","zone":"eu","weekday":"Mon"}'


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({}, "name"),
        ({"name": "web", "zone": "moon"}, "zone"),
        ({"name": "web", "force": True}, "force"),
        ({"name": "web", "window": {"day": "soon"}}, "window.day"),
    ],
)
def test_a_wrong_argument_is_named(arguments, named):
    with pytest.raises(ToolError, match=f"argument {named}:"):
        restart.check(arguments)


async def test_the_context_is_passed_and_hidden_from_the_model():
    async def typed(context: Context):
        return context

    def for_type_checkers(turn: turnpost.Context):
        return turn

    def untyped(context):
        return context

    for made in map(tool, (typed, for_type_checkers, untyped)):
        assert made.spec.input_schema["properties"] == {}
        assert await made.call({}, "the turn") == "the turn"
        with pytest.raises(ToolError):
            made.check({"context": "forged"})


async def test_any_parameter_name_and_kind_works():
    seven = Field(7)

    @tool
    def odd(_id: int, /, context: str, json: list[int], *, schema=seven, **more):
        return [_id, context, json, schema, more]

    result = await odd.call({"_id": 1, "context": "c", "json": [2], "extra": 3}, None)
    assert json.loads(result) == [1, "c", [2], 7, {"extra": 3}]


async def test_a_given_schema_is_shown_and_enforced():
    shape = {"type": "object", "properties": {"count": {"type": "integer", "maximum": 5}}}

    @tool(schema={"name": "scale", "description": "Scale it", "input_schema": shape})
    def anything(count=1):
        return count

    assert (anything.spec.name, anything.spec.input_schema) == ("scale", shape)
    assert await anything.call({"count": 5}, None) == "5"
    with pytest.raises(ToolError, match="argument count: 6 is greater"):
        await anything.call({"count": 6}, None)


@pytest.mark.parametrize(
    "shape",
    [
        {"$ref": "#"},
        {
            "$schema": "http://json-schema.org/draft-04/schema#",
            "patternProperties": {r"\p{L}": {"type": "integer"}},
        },
    ],
)
async def test_a_schema_that_cannot_be_checked_leaves_it_to_the_tool(shape):
    count = tool(lambda count: count, schema={"name": "count", "input_schema": shape})
    assert await count.call({"count": 5}, None) == "5"


async def test_plain_functions_run_side_by_side():
    everyone = threading.Barrier(256, timeout=30)
    meet = tool(lambda: everyone.wait(), name="meet")
    places = await asyncio.gather(*(meet.call({}, None) for _ in range(256)))
    assert sorted(map(int, places)) == list(range(256))


def test_a_mistake_in_a_definition_is_explained():
    def lock(held: threading.Thread): ...

    with pytest.raises(TypeError, match="lock has a parameter that JSON cannot fill"):
        tool(lock)
    with pytest.raises(ValueError, match="pass name="):
        tool(lambda: "")
    with pytest.raises(TypeError, match="options by name"):
        tool("Restart it")
    with pytest.raises(ValueError, match=r"input_schema is wrong at \$schema"):
        tool(lambda: "", schema={"name": "odd", "input_schema": {"$schema": []}})
    with pytest.raises(TypeError, match="not properties"):
        tool(lock, schema={"properties": {}})
