from runners.extensions.output_style import Settings
from runners.loop.interface import Extension

STYLES = {
    "concise": "Write few, plain words: no preamble, and no retelling of what the calls showed.",
    "explanatory": (
        "This team wants understanding more than brevity. In your answer, explain how the code involved works, "
        "why you chose this way, and what you weighed against it."
    ),
}


class OutputStyle(Extension):
    settings: Settings

    def prompt(self) -> str:
        return STYLES.get(self.settings.style) or f"Write to people in the team's style:\n{self.settings.text.strip()}"
