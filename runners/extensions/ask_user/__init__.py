from pydantic import BaseModel, Field

from agents.extensions.manifest import Manifest


class Settings(BaseModel):
    minutes: int = Field(
        default=60,
        ge=1,
        le=7 * 24 * 60,
        title="Minutes to wait for an answer",
        description="After that the agent goes on with the assumption that it stated.",
    )


manifest = Manifest(
    name="ask-user",
    description="Lets the agent ask up to four questions, and wait for the answers without holding a worker.",
    version="1.0",
    runtime="runners.extensions.ask_user.runtime.AskUser",
    tools=("ask_user",),
    settings=Settings,
)
