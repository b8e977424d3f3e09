from agents.extensions.manifest import Manifest, Role

manifest = Manifest(
    name="publish",
    description="Lets the agent of a session that started from a repository open or update its pull request.",
    version="1.0",
    runtime="runners.extensions.publish.runtime.Publish",
    tools=("publish",),
    requires=("workspace",),
    roles=frozenset({Role.ROOT}),
)
