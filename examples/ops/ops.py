"""An operations bot. It looks at deployments freely, and restarts one only after an approval."""

from turnpost import Agent, ToolError, serve, tool

# Stands in for your cluster's API.
restarts = {"web": 0, "worker": 0}


@tool(repeatable=True)
def deployments() -> dict[str, int]:
    """List the deployments, and how often each has been restarted."""
    return restarts


@tool(requires_approval=True)
def restart(name: str) -> str:
    """Restart a deployment."""
    if name not in restarts:
        raise ToolError(f"there is no deployment named {name}")
    restarts[name] += 1
    return f"{name} is running again"


ops = Agent(
    name="ops",
    description="Runs our cluster",
    system_prompt="You look after the cluster. Report only what the tools tell you.",
    tools=[deployments, restart],
)

if __name__ == "__main__":
    serve(ops)
