"""Answers a request that has passed the gate: context, router, agent."""

from msgspec.structs import replace

from turnpost.contracts.agent import Agent, Context, PlatformConfig
from turnpost.contracts.model import ModelError, NoModel
from turnpost.logs import Explained, log
from turnpost.messages import Event, File, Message, Quote, Reply
from turnpost.orchestrator.attachments import read_attachments
from turnpost.orchestrator.journal import Journal, Start
from turnpost.orchestrator.outcome import Outcome
from turnpost.orchestrator.runtime import AgentRuntime
from turnpost.orchestrator.tool_calls import CutOff
from turnpost.secrets import redact
from turnpost.store.conversation import Conversation, Kind
from turnpost.store.transaction import storable


async def answer(outcome: Outcome, journal: Journal) -> None:
    start = journal.start
    outcome.addressee = start.event.requester
    notices: list[str] = []
    if cut_off := [call for call in journal.calls.values() if call.in_doubt]:
        raise CutOff(*cut_off)
    if not (offered := outcome.services.offered(start.event)):
        outcome.say("No agent is offered here.")
        return
    outcome.progress.start()
    if start.background is None:
        await _gather_context(outcome, start, notices)
    event, files = await _with_attachments(outcome, start.event, notices)
    if outcome.request and outcome.request.key == event.key:
        outcome.request = event
    if notices and start.event.attachments and not (event.text or files or event.quotes[1:]):
        outcome.say("\n\n".join(notices))
        return

    async def run(agent: Agent) -> Reply:
        start.agent = outcome.record.agent = agent.name
        runtime = AgentRuntime(outcome, journal, notices)
        context = Context(
            agent=agent,
            event=event,
            request=event,
            history=start.history,
            platform_config=await _platform_config(outcome, event),
            model=outcome.model,
            bot=outcome.services.bot,
            agents=offered,
            background=start.background or (),
            files=files,
            runtime=runtime,
        )
        reply = await runtime.run(context)
        outcome.author = runtime.passed_on.get(reply.text, agent.name)
        return reply

    try:
        reply = await run(await _route(outcome, start, offered))
    except NoModel:
        if not (able := [agent for agent in offered if not agent.needs_model]):
            raise
        outcome.record.reason = f"{start.agent} needs a model, and none is configured"
        reply = await run(able[0])
    if notices:
        reply = replace(reply, text="\n\n".join([*dict.fromkeys(notices), reply.text]))
    await outcome.say_at_length(reply)
    if outcome.reply and outcome.contents:
        outcome.remembered_reply = outcome.reply.with_remarks
    else:
        raise ModelError("the answer was empty")


async def _route(outcome: Outcome, start: Start, offered: list[Agent]) -> Agent:
    record = outcome.record
    if resumed := next((agent for agent in offered if agent.name == start.agent), None):
        record.tier, record.reason = "rule", "resumes an earlier request"
        return resumed
    decision = await outcome.services.router.route(
        start.event, start.history, offered, outcome.model, handle=outcome.platform.adapter.handle
    )
    record.tier, record.reason = decision.tier, storable(decision.reason)
    return decision.agent


async def _gather_context(outcome: Outcome, start: Start, notices: list[str]) -> None:
    platform, state, event = outcome.platform, outcome.turn.state, start.event
    by_a_person = outcome.request and outcome.turn.kind != Kind.PROMPT
    if platform.thread_reader and state.caught_up_at is None and by_a_person:
        try:
            await _catch_up(outcome, start)
        except Explained as error:
            log.warning("cannot read the thread", ref=outcome.turn.ref, error=error)
            notices.append("I could not read the earlier messages of this thread.")
    brief = await platform.briefer.brief(event, state.cleared_at) if platform.briefer else ()
    start.background = [Quote(quote.label, redact(quote.text)) for quote in brief]


async def _catch_up(outcome: Outcome, start: Start) -> None:
    """On joining a thread midway, take its messages from the platform, which has them all."""
    platform, event, services = outcome.platform, start.event, outcome.services
    thread: list[Message] = []

    async def caught_up(conversation: Conversation) -> None:
        conversation.row.caught_up_at = conversation.transaction.now
        if thread:
            await conversation.drop_history()

    outcome.changes.append(caught_up)
    if not (event.in_thread and platform.thread_reader):
        return
    thread += (
        replace(message, text=redact(message.text))
        for message in await platform.thread_reader.read_thread(event)
        if not (message.sender and services.access.refusal(platform, message.sender, event.chat))
    )
    if thread:
        asker = event.sender
        for message in thread:
            asker = message.sender or asker  # the bot's own post goes with the message before it
            outcome.earlier.append((f"{platform.name}:{asker.id}", message))
        first_recent = max(len(thread) - services.settings.bot.history_messages, 1)
        start.history = [thread[0], *thread[first_recent:]]


async def _with_attachments(
    outcome: Outcome, event: Event, notices: list[str]
) -> tuple[Event, list[File]]:
    if not event.attachments:
        return event, []
    files, texts = await read_attachments(event, outcome.platform, notices)
    listing = "\n".join([*(attachment.name for attachment in event.attachments), *notices])
    return replace(event, quotes=(*event.quotes, Quote("attachments", listing), *texts)), files


async def _platform_config(outcome: Outcome, event: Event) -> PlatformConfig:
    platform, model = outcome.platform, outcome.services.settings.model
    if platform.token_issuer:
        token = await platform.token_issuer.token_for(event)
    else:
        token = platform.settings.token.get_secret_value()
    return PlatformConfig(
        output_format=platform.adapter.output_format,
        platform=platform.name,
        platform_token=token,
        model_url=model.url,
        model_key=model.api_key.get_secret_value(),
        model_name=model.name,
    )
