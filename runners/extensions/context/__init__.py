from agents.extensions.manifest import Manifest

manifest = Manifest(
    name="context",
    description="Gives the agent the project's AGENTS.md or CLAUDE.md, and a folder's own once it works there.",
    version="1.0",
    runtime="runners.extensions.context.runtime.Context",
    requires=("workspace",),
)
