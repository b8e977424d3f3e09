from agents.extensions.manifest import Manifest

manifest = Manifest(
    name="tasks",
    description="Keeps a plan of tasks with prerequisites, which the agent and its subagents claim and complete.",
    version="1.0",
    runtime="runners.extensions.tasks.runtime.Tasks",
    tools=("tasks",),
)
