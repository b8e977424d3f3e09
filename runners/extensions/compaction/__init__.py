from agents.extensions.manifest import Manifest

manifest = Manifest(
    name="compaction",
    description="Keeps a long conversation within the model's window, and lets the agent search what left it.",
    version="1.0",
    runtime="runners.extensions.compaction.runtime.Compaction",
    tools=("session_recall",),
    commands={"compact": "Summarise the conversation so far. Words after it say what to keep."},
    required=True,
)
