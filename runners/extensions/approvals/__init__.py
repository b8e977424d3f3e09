from agents.extensions.manifest import Manifest

manifest = Manifest(
    name="approvals",
    description="Holds risky commands, or every change, for a person's approval when the team's rules say so.",
    version="1.0",
    runtime="runners.extensions.approvals.runtime.ApprovalGate",
    required=True,
    settings_page="rules",
)
