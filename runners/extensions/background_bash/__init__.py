from agents.extensions.manifest import Manifest

manifest = Manifest(
    name="background-bash",
    description="Runs long commands as jobs, and keeps one that outlasts its time-out instead of killing it.",
    version="1.0",
    runtime="runners.extensions.background_bash.runtime.BackgroundBash",
    tools=("job",),
    requires=("workspace",),
)
