from agents.extensions.manifest import Manifest

manifest = Manifest(
    name="skills",
    description="Gives the agent the team's skills: listed in its prompt, loaded on demand, read-only under /skills.",
    version="1.0",
    runtime="runners.extensions.skills.runtime.Skills",
    tools=("skill", "skill_search"),
)
