"""Checks arguments against a JSON Schema that somebody else wrote."""

from collections.abc import Callable

import jsonschema  # type: ignore[import-untyped]
from referencing import Registry
from referencing.exceptions import Unresolvable

from turnpost.contracts.agent import ToolError
from turnpost.messages import Json


def checker(schema: Json) -> Callable[[Json], None]:
    """Raises ValueError if this is no schema. The result raises `ToolError`."""
    dialect = jsonschema.validators.validator_for(schema, jsonschema.Draft202012Validator)
    try:
        dialect.check_schema(schema)
    except jsonschema.SchemaError as error:
        raise ValueError(f"input_schema is wrong at {error.json_path}: {error.message}") from None
    # With an empty registry, a `$ref` loads nothing from the network; the tool judges then.
    validator = dialect(schema, registry=Registry())

    def check(arguments: Json) -> None:
        try:
            error = jsonschema.exceptions.best_match(validator.iter_errors(arguments))
        except Unresolvable:
            return
        if error:
            place = ".".join(map(str, error.absolute_path))
            raise ToolError(f"{f'argument {place}' if place else 'arguments'}: {error.message}")

    return check
