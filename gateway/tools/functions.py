"""Makes a tool of a function."""

import asyncio
import contextvars
import inspect
import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial, update_wrapper
from typing import Any, Protocol, TypedDict, Unpack, overload

from turnpost.contracts.agent import Context, Tool
from turnpost.contracts.model import ToolSpec
from turnpost.messages import Json

VALID_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
"""What both providers take as a tool's name."""

# asyncio's own pool has a handful of threads, which slow tools would take from everything else.
_threads = ThreadPoolExecutor(1024, thread_name_prefix="tool")


class _Options(TypedDict, total=False):
    name: str
    description: str
    schema: Json
    requires_approval: bool
    repeatable: bool


class FunctionTool[**P, R](Tool):
    """A tool that can still be called as the function that it was made of."""

    def __init__(
        self,
        function: Callable[P, R],
        *,
        name: str = "",
        description: str = "",
        schema: Json | None = None,
        requires_approval: bool = False,
        repeatable: bool = False,
    ) -> None:
        # Imported here, since pydantic's schema machinery is slow to load.
        from turnpost.tools.parameters import Parameters

        if not callable(function):
            raise TypeError('@tool takes its options by name, as in @tool(description="...")')
        update_wrapper(self, function, updated=())
        schema = schema or {}
        if unknown := schema.keys() - {"name", "description", "input_schema"}:
            raise TypeError(
                f"a tool's schema takes name, description and input_schema, not {min(unknown)}"
            )
        name = name or schema.get("name") or getattr(function, "__name__", "")
        if not VALID_NAME.fullmatch(name):
            raise ValueError(
                f"{name!r} cannot name a tool: pass name= with 1 to 64 of a-z, A-Z, 0-9, _ and -"
            )
        self._function: Callable[..., R] = function
        self._parameters = Parameters(name, function, schema.get("input_schema"))
        description = description or schema.get("description") or inspect.getdoc(function) or ""
        self.spec = ToolSpec(name, description, self._parameters.schema)
        self.requires_approval = requires_approval
        self.repeatable = repeatable

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self._function(*args, **kwargs)

    def __repr__(self) -> str:
        return f"<tool {self.spec.name}>"

    def check(self, arguments: Json) -> None:
        self._parameters.validate(arguments)

    async def call(self, arguments: Json, context: Context) -> str:
        from pydantic_core import to_json

        args, kwargs = self._parameters.bind(arguments, context)
        run = partial(self._function, *args, **kwargs)
        result: Any
        if inspect.iscoroutinefunction(self._function):
            result = run()
        else:
            loop = asyncio.get_running_loop()
            result = await loop.run_in_executor(_threads, contextvars.copy_context().run, run)
        if inspect.isawaitable(result):
            result = await result
        if isinstance(result, str):
            return result
        return to_json(result, fallback=str, bytes_mode="base64", inf_nan_mode="strings").decode()


class _Decorator(Protocol):
    def __call__[**P, R](self, function: Callable[P, R], /) -> FunctionTool[P, R]: ...


@overload
def tool[**P, R](
    function: Callable[P, R], /, **options: Unpack[_Options]
) -> FunctionTool[P, R]: ...
@overload
def tool(**options: Unpack[_Options]) -> _Decorator: ...
def tool(function: Callable[..., Any] | None = None, /, **options: Unpack[_Options]) -> Any:
    """Make a tool of a plain or async function, as `@tool` or `@tool(...)`.

    Its name, description and schema come from the function unless they are given. A parameter
    `context: Context` gets the turn's context, and is hidden from the model.
    """
    if function is None:
        return partial(FunctionTool, **options)
    return FunctionTool(function, **options)
