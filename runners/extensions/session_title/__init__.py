from agents.extensions.manifest import Manifest, Role

manifest = Manifest(
    name="session-title",
    description="Has a low-tier model name a session whose first line makes a poor title.",
    version="1.0",
    runtime="runners.extensions.session_title.runtime.SessionTitle",
    roles=frozenset({Role.ROOT}),
)
