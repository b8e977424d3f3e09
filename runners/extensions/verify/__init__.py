from pydantic import BaseModel, Field

from agents.extensions.manifest import Manifest, Role


class Settings(BaseModel):
    minutes: int = Field(15, ge=1, le=120, title="Minutes for one check", description="A slower check is ended.")


manifest = Manifest(
    name="verify",
    description="Runs the repository's checks before an answer that follows changes, and sends failures back.",
    version="1.0",
    runtime="runners.extensions.verify.runtime.Verify",
    requires=("workspace",),
    roles=frozenset({Role.ROOT}),
    settings=Settings,
)
