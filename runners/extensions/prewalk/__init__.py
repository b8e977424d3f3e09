from typing import Literal

from pydantic import BaseModel, Field

from agents.extensions.manifest import Manifest, Role


class Settings(BaseModel):
    tier: Literal["low", "medium", "high"] = Field(
        default="low",
        title="Tier that carries on",
        description="A session keeps its model if that is no dearer, or has no tier on the Models tab.",
    )
    approve_plan: bool = Field(
        default=False,
        title="A person approves the plan first",
        description="Until then the agent can only read, and start subagents that only read. "
        "An unattended session has nobody to ask, so it ends with its plan.",
    )


manifest = Manifest(
    name="prewalk",
    description="The session's model explores, plans and makes the first edit. A cheaper one carries on from there.",
    version="1.0",
    runtime="runners.extensions.prewalk.runtime.Prewalk",
    requires=("tasks",),
    roles=frozenset({Role.ROOT}),
    enabled_by_default=False,
    settings=Settings,
)
