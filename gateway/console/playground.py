"""One reply, as each installed platform would show it."""

import asyncio
from uuid import uuid4

from turnpost.config import adapter_type, installed_platforms
from turnpost.console.previews import Preview, preview
from turnpost.console.visit import Screen, Visit
from turnpost.messages import Event, Person, Reply
from turnpost.routing.chat_request import CONVERSATION
from turnpost.store.rows import TurnRow

LONGEST_TEXT = 100_000
_SAMPLE = """\
## Release 4.2 is out

The **billing** deploy took _3 minutes_. See the [runbook](https://example.com/runbook).

| Service | Status |
|---|---|
| api | healthy |
| worker | restarting |

- [x] Migrate the database
- [ ] Remove `legacy_tax`

```sh
kubectl rollout status deploy/worker
```"""


async def show(visit: Visit) -> Screen:
    return await _screen(visit, Reply(_SAMPLE))


async def submit(visit: Visit) -> Screen:
    if not (prompt := visit.text("prompt", LONGEST_TEXT).strip()):
        return await _screen(visit, Reply(visit.text("markdown", LONGEST_TEXT)))
    event = Event(
        key=f"console:{uuid4().hex}",
        conversation=CONVERSATION,
        chat="chat",
        sender=Person("(console)", "operator"),
        text=prompt,
        private=True,
        agent=visit.choice("agent", ["", *(agent.name for agent in visit.gateway.agents)]),
    )
    outcome = await visit.gateway.chat(event, ())
    reply = outcome.reply or Reply("")
    return await _screen(visit, Reply(reply.with_remarks, reply.buttons), outcome.record)


async def _screen(visit: Visit, reply: Reply, turn: TurnRow | None = None) -> Screen:
    return Screen(
        "playground",
        markdown=reply.text,
        prompt=visit.text("prompt", LONGEST_TEXT),
        chosen=visit.text("agent"),
        agents=visit.gateway.agents,
        turn=turn,
        longest=LONGEST_TEXT,
        # In a thread, since it imports the adapters that are not configured.
        platforms=await asyncio.to_thread(_on_each_platform, reply),
    )


def _on_each_platform(reply: Reply) -> list[tuple[str, list[Preview]]]:
    return [
        (adapter.__name__, [preview(adapter, content) for content in adapter.render(reply)])
        for adapter in map(adapter_type, sorted(installed_platforms()))
    ]
