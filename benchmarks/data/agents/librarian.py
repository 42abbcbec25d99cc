"""An agent whose tool costs nothing, so that a turn shows the cost of journalling the call."""

from turnpost import Agent, tool


@tool(description="Look something up")
async def look_up(query: str) -> str:
    return f"Nothing is known about: {query}"


librarian = Agent(name="librarian", tools=[look_up])
