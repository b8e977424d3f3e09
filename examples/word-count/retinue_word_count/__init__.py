from pydantic import BaseModel, Field

from agents.extensions.manifest import Manifest


class Settings(BaseModel):
    limit: int = Field(default=200, ge=1, title="Longest answer", description="In words.")


manifest = Manifest(
    name="word-count",
    description="Counts the words of a file, and asks the agent to shorten an answer that is too long.",
    version="1.0.0",
    runtime="retinue_word_count.runtime.WordCount",
    tools=("word_count",),
    requires=("workspace",),
    enabled_by_default=False,
    settings=Settings,
)
