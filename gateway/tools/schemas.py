"""Checks arguments against a JSON Schema that somebody else wrote."""

import re
from collections.abc import Callable

import jsonschema  # type: ignore[import-untyped]
from referencing import Registry
from referencing.exceptions import Unresolvable

from turnpost.contracts.agent import ToolError
from turnpost.messages import Json


def checker(schema: Json) -> Callable[[Json], None]:
    """Raises ValueError if this is no schema. The result raises `ToolError`."""
    if not isinstance(schema.get("$schema", ""), str):
        raise ValueError("input_schema is wrong at $schema: write the address of a dialect")
    dialect = jsonschema.validators.validator_for(schema, jsonschema.Draft202012Validator)
    try:
        dialect.check_schema(schema)
    except jsonschema.SchemaError as error:
        raise ValueError(f"input_schema is wrong at {error.json_path}: {error.message}") from None
    # With an empty registry, a `$ref` loads nothing from the network.
    validator = dialect(schema, registry=Registry())

    def check(arguments: Json) -> None:
        try:
            error = jsonschema.exceptions.best_match(validator.iter_errors(arguments))
        except Unresolvable, RecursionError, re.error:
            return  # a foreign or circular `$ref`, or another language's pattern: the tool judges
        if error:
            place = ".".join(map(str, error.absolute_path))
            raise ToolError(f"{f'argument {place}' if place else 'arguments'}: {error.message}")

    return check
