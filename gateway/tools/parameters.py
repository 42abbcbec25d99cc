"""Turns a function's signature into a schema, and a model's arguments into the function's."""

import inspect
from annotationlib import Format, ForwardRef
from collections.abc import Callable
from inspect import Parameter
from typing import Annotated, Any, evaluate_forward_ref, get_args

from pydantic import BaseModel, ConfigDict, Field, PydanticUserError, ValidationError, create_model
from pydantic.json_schema import GenerateJsonSchema

from turnpost.contracts.agent import Context, ToolError
from turnpost.messages import Json


class _WithoutTitles(GenerateJsonSchema):
    """Titles repeat the names, and cost tokens in every prompt."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


class Parameters:
    def __init__(self, tool: str, function: Callable[..., Any], schema: Json | None) -> None:
        everything = inspect.signature(function, annotation_format=Format.FORWARDREF).parameters
        self._parameters = [
            parameter
            for parameter in everything.values()
            if parameter.kind not in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
        ]
        self._contexts = {p.name for p in self._parameters if _is_context(p)}
        takes_any = any(p.kind is Parameter.VAR_KEYWORD for p in everything.values())
        try:
            # Prefixed, since a model's fields cannot have names such as `json` or `_id`.
            fields: Json = {
                f"the_{parameter.name}": _field(parameter, function)
                for parameter in self._parameters
                if parameter.name not in self._contexts
            }
            config = ConfigDict(extra="allow" if takes_any else "forbid", protected_namespaces=())
            self._model: type[BaseModel] = create_model(tool, __config__=config, **fields)
            self.schema = schema or self._model.model_json_schema(schema_generator=_WithoutTitles)
        except (PydanticUserError, NameError) as error:
            raise TypeError(
                f"the tool {tool} has a parameter that JSON cannot fill, or whose type is "
                f"defined after it: {str(error).partition('. ')[0]}"
            ) from None
        self._check_schema: Callable[[Json], None] | None = None
        if schema:
            from turnpost.tools.schemas import checker

            self._check_schema = checker(schema)
        else:
            self.schema.pop("title", None)

    def validate(self, arguments: Json) -> Json:
        """The arguments as the function's own types, with its defaults. Raises `ToolError`."""
        if self._check_schema:
            self._check_schema(arguments)
        try:
            valid = self._model.model_validate(arguments)
        except ValidationError as error:
            problems = (
                f"argument {'.'.join(map(str, problem['loc']))}: {problem['msg']}"
                for problem in error.errors()[:10]
            )
            raise ToolError("; ".join(problems)) from None
        named = {name.removeprefix("the_"): value for name, value in vars(valid).items()}
        return (valid.model_extra or {}) | named

    def bind(self, arguments: Json, context: Context) -> tuple[list[Any], Json]:
        values = self.validate(arguments) | dict.fromkeys(self._contexts, context)
        positional = [p.name for p in self._parameters if p.kind is Parameter.POSITIONAL_ONLY]
        return [values.pop(name) for name in positional], values


def _is_context(parameter: Parameter) -> bool:
    match parameter.annotation:
        case Parameter.empty:
            return parameter.name == "context"
        case str(written) | ForwardRef(__forward_arg__=written):
            # It may be imported only for type checkers.
            return written.removesuffix(" | None").rpartition(".")[2] == "Context"
        case annotation:
            return any(kind is Context for kind in (annotation, *get_args(annotation)))


def _field(parameter: Parameter, function: Callable[..., Any]) -> tuple[Any, Any]:
    kind = Any if parameter.annotation is Parameter.empty else parameter.annotation
    if isinstance(kind, str):
        kind = evaluate_forward_ref(ForwardRef(kind), owner=inspect.unwrap(function))
    default = ... if parameter.default is Parameter.empty else parameter.default
    return Annotated[kind, Field(alias=parameter.name)], default
