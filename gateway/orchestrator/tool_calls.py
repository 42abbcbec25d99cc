"""Runs the tools that a model calls: checked, approved, journalled, and never twice."""

import asyncio
import hashlib
import secrets
import time
from contextlib import suppress
from typing import Any, NamedTuple, NoReturn

import msgspec
from msgspec.structs import replace

from turnpost.contracts.agent import Context, OutcomeUnknown, Tool, ToolError
from turnpost.contracts.model import Said, ToolCall
from turnpost.logs import Explained, log
from turnpost.messages import Json
from turnpost.orchestrator.journal import Journal, Revoked
from turnpost.orchestrator.outcome import Outcome
from turnpost.secrets import redact
from turnpost.store.rows import CallRow
from turnpost.store.transaction import storable

_canonical = msgspec.json.Encoder(order="sorted").encode


class Result(NamedTuple):
    text: str
    is_error: bool = False


class NeedsApproval(Exception):
    def __init__(self, call: CallRow) -> None:
        self.call = call


class CutOff(Exception):
    """These calls may have had their effect."""

    def __init__(self, *calls: CallRow) -> None:
        self.calls = calls


def digest(value: object) -> str:
    return hashlib.blake2s(_canonical(value), digest_size=16).hexdigest()


class ToolCalls:
    """Ends the agent's run by cancelling it, so that no `except` of the agent's can carry on."""

    def __init__(self, outcome: Outcome, journal: Journal, run: asyncio.Task[Any]) -> None:
        self._outcome, self._journal, self._run = outcome, journal, run
        self._services = outcome.services
        self._running: list[asyncio.Task[Result | Exception]] = []
        self._available = set[str]()
        self._over = False
        self._interruption: Exception | None = None
        self._cancelled_run = False
        self.arguments: list[str] = []
        self.results: list[str] = []

    async def answer(self, request: ToolCall, tool: Tool | None, context: Context) -> Said:
        try:
            if tool is None:
                self._require_unused(request.name, context.agent.name)
                raise ToolError(f"there is no tool named {request.name}")
            self._available.add(request.name)
            if isinstance(request.arguments, str):
                raise ToolError("the arguments must be a JSON object")
            tool.check(request.arguments)
            result = await self._result(tool, request.arguments, context)
        except ToolError as error:
            result = Result(redact(str(error)), is_error=True)
        if not result.is_error:  # an error may repeat words of the model's own
            self.results.append(result.text)
        return Said("tool", result.text, call_id=request.id, is_error=result.is_error)

    async def end(self) -> None:
        """Call when the agent's run is over. Raises what interrupted it, if anything did."""
        self._over = True
        if self._cancelled_run:
            # The cancellation is still to come if the run ended in the same step that asked for it.
            with suppress(asyncio.CancelledError):
                await asyncio.sleep(0)
            self._run.uncancel()
        if self._run.cancelling():
            raise asyncio.CancelledError
        # A call that is cut off outranks an approval.
        for result in await asyncio.gather(*map(asyncio.shield, self._running)):
            if isinstance(result, Exception) and not isinstance(self._interruption, CutOff):
                self._interruption = result
        if self._interruption:
            raise self._interruption

    def _require_unused(self, tool: str, agent: str) -> None:
        """An MCP server may be down when a run resumes. Its calls must not pass for failed."""
        used = {(call.tool, call.agent) for call in self._journal.calls.values()}
        if (tool, agent) in used and tool not in self._available:
            raise Explained(f"the tool {tool}, which this request has used, is unavailable")

    async def _result(self, tool: Tool, arguments: Json, context: Context) -> Result:
        written = _canonical(arguments).decode()
        step = self._journal.step_for(digest([context.agent.name, tool.spec.name, written]))
        held = context.holds_tools or tool.needs_approval(arguments, context)
        self.arguments.append(written)
        if replayed := self._journal.replay(step, Result):
            return replayed
        call = self._journal.calls.get(step)
        if call is None:
            call = self._new_call(step, tool, written, context)
            if held and self._outcome.turn.state.holder is None:
                raise ToolError("this call needs an approval, which only a chat platform can give")
            if held:
                self._interrupt(NeedsApproval(call))
        elif call.state not in ("approved", "reading"):
            raise ToolError(f"this call did not run: its state is {call.state}")
        if self._interruption or self._over:
            self._interrupt(Revoked())
        # In a task of its own: cancelling a tool midway would leave its effect unknown.
        task = self._services.background.start(self._execute(tool, arguments, context, call))
        self._running.append(task)
        result = await asyncio.shield(task)
        if isinstance(result, Exception):
            self._interrupt(result)
        return result

    async def _execute(
        self, tool: Tool, arguments: Json, context: Context, call: CallRow
    ) -> Result | Exception:
        store, limits = self._services.store, self._services.settings.limits
        call = replace(call, state="reading" if tool.repeatable else "running")
        try:
            await self._journal.begin(store, self._outcome.turn, call)
        except Revoked as revoked:
            return revoked
        try:
            async with asyncio.timeout(limits.tool_seconds) as deadline:
                result = Result(await tool.call(arguments, context))
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            # A command-line library may exit, and a tool that asks or delegates may be interrupted.
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            interrupted = isinstance(error, asyncio.CancelledError)
            if interrupted and tool.repeatable and self._interruption:
                return self._interruption
            log.warning("tool failed", ref=self._outcome.turn.ref, tool=call.tool, error=error)
            cut_off = interrupted or isinstance(error, OutcomeUnknown) or deadline.expired()
            if cut_off and not tool.repeatable:
                await self._journal.end(store, call, "unknown")
                return CutOff(call)
            cause = (
                str(error) if isinstance(error, ToolError) else f"{type(error).__name__}: {error}"
            )
            late = deadline.expired() and f"no result within {limits.tool_seconds:g} s"
            result = Result(late or cause, is_error=True)
        result = Result(
            _fit(storable(redact(result.text)), limits.tool_result_chars), result.is_error
        )
        await self._journal.end(store, call, "failed" if result.is_error else "done", result)
        return result

    def _new_call(self, step: str, tool: Tool, arguments: str, context: Context) -> CallRow:
        return CallRow(
            id=secrets.token_hex(12),
            run=self._journal.run,
            step=step,
            conversation=context.request.conversation,
            person=context.request.requester,
            agent=context.agent.name,
            tool=tool.spec.name,
            arguments=redact(arguments),
            at=time.time(),
            state="waiting",
        )

    def _interrupt(self, reason: Exception) -> NoReturn:
        if self._interruption is None and not self._over:
            self._interruption = reason
            self._cancelled_run = self._run.cancel()
        raise asyncio.CancelledError


def _fit(text: str, longest: int) -> str:
    if len(text) <= longest:
        return text
    return f"{text[:longest]}\n[{len(text) - longest:,} more characters were left out]"
