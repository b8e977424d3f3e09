from typing import Annotated

from pydantic import BaseModel, Field
from pydantic.json_schema import SkipJsonSchema

from agents.extensions.manifest import Manifest

SWITCHED_OFF = "Team memory is switched off. An admin can switch it on under Settings, Memory."
MOST_AT_START = 20


class Settings(BaseModel):
    """All set on the Memory page."""

    on: SkipJsonSchema[bool] = False
    distil: SkipJsonSchema[bool] = True
    notes_at_start: SkipJsonSchema[Annotated[int, Field(ge=0, le=MOST_AT_START)]] = 5


manifest = Manifest(
    name="memory",
    description="Keeps notes from one session for the next: preferences, decisions and corrections.",
    version="1.0",
    runtime="runners.extensions.memory.runtime.Memory",
    tools=("memory",),
    settings=Settings,
    settings_page="memory",
    unavailable=lambda circumstances: None if circumstances.settings.on else SWITCHED_OFF,
)
