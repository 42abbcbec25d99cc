"""What happens when an agent asks the model or delegates."""

import asyncio
from collections.abc import Sequence
from copy import replace
from typing import Any, cast

from turnpost.contracts.agent import Agent, Context, DelegationRefused, Tool
from turnpost.contracts.model import (
    Completion,
    FilesRefused,
    ModelError,
    OnText,
    Prompt,
    PromptTooLong,
)
from turnpost.logs import Explained, log
from turnpost.messages import Quote, Reply
from turnpost.orchestrator import prompts
from turnpost.orchestrator.budget import NamedModel
from turnpost.orchestrator.journal import Journal
from turnpost.orchestrator.outcome import Outcome
from turnpost.orchestrator.tool_calls import ToolCalls, digest

DEEPEST_DELEGATION = 3
MOST_DELEGATIONS = 12
MOST_PARALLEL_CALLS = 32


class AgentRuntime:
    def __init__(self, outcome: Outcome, journal: Journal, notices: list[str]) -> None:
        self._outcome, self._journal, self._services = outcome, journal, outcome.services
        self._notices = notices
        self._delegations = 0
        self._task = cast("asyncio.Task[Any]", asyncio.current_task())
        self._tool_calls: ToolCalls | None = None
        self._over = False
        self.passed_on: dict[str, str] = {}
        """The answers of agents that were handed the person's own words, and their names."""

    @property
    def _calls(self) -> ToolCalls:
        """Made on first use, since most turns call no tool."""
        self._tool_calls = self._tool_calls or ToolCalls(self._outcome, self._journal, self._task)
        return self._tool_calls

    @property
    def arguments(self) -> Sequence[str]:
        return self._calls.arguments

    @property
    def results(self) -> Sequence[str]:
        return self._calls.results

    async def run(self, context: Context) -> Reply:
        """Raises `NeedsApproval` or `CutOff` if a tool call ends the run."""
        try:
            return await self._run_agent(context)
        finally:
            self._over = True
            if self._tool_calls:
                await self._tool_calls.end()

    async def ask(
        self,
        context: Context,
        text: str | None,
        system: str,
        data: Sequence[Quote],
        tools: Sequence[Tool] | None,
        final: bool,
    ) -> str:
        if tools is None:
            tools = await self._tools_of(context.agent)
        by_name = {tool.spec.name: tool for tool in tools}
        said = prompts.messages(context, text, data)
        specs = [tool.spec for tool in by_name.values()]
        prompt = Prompt(prompts.system_prompt(context, system), said, specs)
        shown = final and not context.callers and self._outcome.platform.streamer
        on_text = self._outcome.progress.on_text if shown else None
        task = context.event.text if context.callers else ""
        handed_over = context.event.quotes[len(context.request.quotes) :]
        inputs = [system, text, [*handed_over, *data], task]
        particulars = digest(inputs) if any(inputs) else ""
        subject = self._journal.step_for(f"{context.agent.name} {particulars}")
        for number in range((most := self._services.settings.limits.tool_steps) + 1):
            self._end_if_left_behind()
            completion = await self._complete(context, prompt, f"{subject} {number}", on_text)
            self._end_if_left_behind()
            if not (requests := completion.said.tool_calls):
                answer = prompts.without_speaker(completion.text, context)
                return answer + (_CUT_SHORT if completion.cut_short and final else "")
            if number == most or len(requests) > MOST_PARALLEL_CALLS:
                break
            answers = (self._calls.answer(r, by_name.get(r.name), context) for r in requests)
            said += [completion.said, *await asyncio.gather(*answers)]
        raise ModelError(
            f"the model went past {most} rounds of tool calls, or {MOST_PARALLEL_CALLS} in one"
        )

    async def delegate(
        self, context: Context, agent: str, text: str, data: Sequence[Quote], hold_tools: bool
    ) -> str:
        callers = (*context.callers, context.agent)
        target = next((each for each in context.agents if each.name == agent), None)
        if target is None:
            raise DelegationRefused(f"no agent named {agent[:60]} is offered here")
        if target in callers or len(callers) > DEEPEST_DELEGATION:
            raise DelegationRefused(f"delegating to {agent} would go in a circle or too deep")
        self._delegations += 1
        if self._delegations > MOST_DELEGATIONS:
            raise DelegationRefused(f"a turn may delegate {MOST_DELEGATIONS} steps at most")
        delegated = replace(
            context,
            agent=target,
            event=replace(context.event, text=text, quotes=(*context.event.quotes, *data)),
            model=self._outcome.model,
            background=self._journal.start.background or (),
            callers=callers,
            holds_tools=context.holds_tools or hold_tools,
        )
        answer = (await self._run_agent(delegated)).with_remarks
        # Where tools were held, a follow-up must pass the agent that held them again.
        if not (context.callers or delegated.holds_tools) and text == context.request.text:
            self.passed_on[answer] = agent
        return answer

    def _end_if_left_behind(self) -> None:
        """A task of the agent's can outlive the run, as when another in its `gather` fails."""
        if self._over:
            raise asyncio.CancelledError

    async def _run_agent(self, context: Context) -> Reply:
        agent = context.agent
        if agent.model:
            context = replace(
                context,
                model=NamedModel(context.model, agent.model),
                platform_config=replace(context.platform_config, model_name=agent.model),
            )
        if library := self._services.libraries.get(agent.name):
            passages = await asyncio.to_thread(prompts.passages, library, context)
            context = replace(context, background=(*context.background, *passages))
        match await agent.run(context):
            case str(text):
                return Reply(text)
            case Reply() as reply:
                return Reply(reply.text, remarks=reply.remarks)  # only approvals have buttons
            case other:
                raise Explained(f"{agent.name}.run returned {type(other).__name__}, not a string")

    async def _complete(
        self, context: Context, prompt: Prompt, step: str, on_text: OnText | None
    ) -> Completion:
        if replayed := self._journal.replay(step, Completion):
            return replayed
        if on_text:
            on_text("")
        while True:
            try:
                completion = await context.model.complete(prompt, on_text)
            except (FilesRefused, PromptTooLong) as refusal:
                if not (notice := prompts.lighten(prompt, context, refusal)):
                    raise
                self._notices.append(notice)
            else:
                self._journal.note(step, completion)
                return completion

    async def _tools_of(self, agent: Agent) -> Sequence[Tool]:
        tools, configured = [*agent.tools], self._services.settings.mcp
        for server in (*agent.mcp, *(name for name in agent.optional_mcp if name in configured)):
            try:
                tools += await self._services.mcp.tools(server)
            except Explained as error:
                log.warning("MCP server unavailable", server=server, error=error)
                self._notices.append(f"I could not reach the tool server {server}.")
        return tools


_CUT_SHORT = "\n\n*The answer stops here, at the model's output limit.*"
