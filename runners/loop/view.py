"""A running session as its extensions see it."""

from collections.abc import Sequence
from typing import Any

from django.utils.module_loading import import_string

from agents.extensions import registry
from agents.extensions.manifest import Role
from agents.llm.messages import Message
from retinue.core.interrupt import Interrupt
from retinue.core.text import storable
from runners.loop.interface import Extension
from runners.sandbox import Sandbox
from runners.sessions.events import Recorded
from runners.sessions.journal import Journal


class ExtensionMissing(Exception):
    def __init__(self, name: str) -> None:
        super().__init__(f"This session uses the extension {name}, which is no longer installed. Install it again.")


class View:
    """Implements `SessionView`."""

    sandbox: Sandbox  # set once the extensions have named their mounts

    def __init__(self, journal: Journal, interrupt: Interrupt) -> None:
        session = journal.session
        self._journal = journal
        self.id = session.pk
        self.root_id = session.root_id
        self.team_id = session.team_id
        self.role = Role.CHILD if session.parent_id else Role.ROOT
        self.unattended = session.unattended
        self.configuration = session.snapshot.configuration
        self.interrupt = interrupt

    @property
    def messages(self) -> Sequence[Message]:
        return self._journal.history.messages

    @property
    def has_unread(self) -> bool:
        return self._journal.history.has_unread

    def records(self, kind: str) -> Sequence[Recorded]:
        return self._journal.history.records.get(kind, ())

    def record(self, kind: str, data: dict[str, Any], *, text: str = "", internal: bool = False) -> None:
        self._journal.add(Recorded(kind=kind, data=data, text=storable(text), internal=internal))


def load_extensions(view: View) -> list[Extension]:
    """Make the runtimes of the snapshot's extensions that support this session's role."""
    extensions = []
    for enabled in view.configuration.extensions:
        manifest = registry.installed().get(enabled.name)
        if manifest is None:
            raise ExtensionMissing(enabled.name)
        if view.role in manifest.roles:
            extensions.append(import_string(manifest.runtime)(view, manifest.settings.model_validate(enabled.settings)))
    return extensions
