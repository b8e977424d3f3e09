from typing import Literal, Self

from pydantic import BaseModel, Field, model_validator

from agents.extensions.manifest import Manifest, Role


class Settings(BaseModel):
    style: Literal["concise", "explanatory", "custom"] = Field("concise", description="How the agent writes to people.")
    text: str = Field("", max_length=4000, title="Your own style", description="Used when the style is custom.")

    @model_validator(mode="after")
    def _custom_has_text(self) -> Self:
        if self.style == "custom" and not self.text.strip():
            raise ValueError("Describe your own style, or choose another.")
        return self


manifest = Manifest(
    name="output-style",
    description="Sets how the agent writes its answers: concise, explanatory or in the team's own style.",
    version="1.0",
    runtime="runners.extensions.output_style.runtime.OutputStyle",
    roles=frozenset({Role.ROOT}),
    settings=Settings,
)
