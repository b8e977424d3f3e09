from agents.extensions.manifest import Manifest

manifest = Manifest(
    name="network",
    description="Asks a person about each host that the team's network rules block, and tells the agent the outcome.",
    version="1.0",
    runtime="runners.extensions.network.runtime.HostRequests",
    required=True,
    settings_page="rules",
)
