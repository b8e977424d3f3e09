from pydantic import BaseModel, Field

from agents.extensions.manifest import Manifest


class Settings(BaseModel):
    parallel: int = Field(4, ge=1, le=32, title="At a time", description="Subagents that one session runs at once.")
    depth: int = Field(2, ge=1, le=4, title="Depth", description="At 2, a subagent can start subagents of its own.")
    turns: int = Field(200, ge=1, le=10_000, title="Turns", description="After these, a subagent must report.")
    minutes: int = Field(60, ge=1, le=1440, title="Minutes", description="Working time until a subagent must report.")


manifest = Manifest(
    name="subagents",
    description="Lets the agent hand work to the team's subagents, which run beside it in the same workspace.",
    version="1.0",
    runtime="runners.extensions.subagents.runtime.Subagents",
    tools=("agent", "agent_control", "diff"),
    settings=Settings,
)
