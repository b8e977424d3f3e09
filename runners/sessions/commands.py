"""Messages such as /compact, which are meant for an extension and never reach the model."""

from agents.extensions import registry
from runners.sessions.configuration import Configuration


def commands_of(configuration: Configuration) -> dict[str, str]:
    """The commands that a session takes, each with what it does."""
    manifests = (registry.installed().get(enabled.name) for enabled in configuration.extensions)
    return {name: what for manifest in manifests if manifest for name, what in manifest.commands.items()}


def command_in(text: str, configuration: Configuration) -> str:
    """The command that a message opens with, if any."""
    word = "".join(text.split(maxsplit=1)[:1]).lower()
    return word[1:] if word.startswith("/") and word[1:] in commands_of(configuration) else ""
