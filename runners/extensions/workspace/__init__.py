from agents.extensions.manifest import Manifest

manifest = Manifest(
    name="workspace",
    description="Runs commands, and reads, writes and searches files, in the session's sandbox.",
    version="1.0",
    runtime="runners.extensions.workspace.runtime.Workspace",
    tools=("bash", "read", "write", "edit", "apply_patch", "grep", "find"),
    required=True,
    unavailable=lambda circumstances: circumstances.lacking.get("sandbox"),
)
