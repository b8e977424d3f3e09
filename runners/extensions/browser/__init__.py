from pydantic import BaseModel, Field

from agents.extensions.manifest import Manifest


class Settings(BaseModel):
    width: int = Field(1280, ge=200, le=2000, title="Window width, in pixels")
    height: int = Field(800, ge=200, le=2000, title="Window height, in pixels")


manifest = Manifest(
    name="browser",
    description="Drives Chromium in the sandbox, so that the agent can try the web app that it is working on.",
    version="1.0",
    runtime="runners.extensions.browser.runtime.Browser",
    tools=("browser",),
    requires=("workspace",),
    settings=Settings,
    unavailable=lambda circumstances: circumstances.lacking.get("chromium"),
)
