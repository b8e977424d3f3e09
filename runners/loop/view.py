"""A running session as its extensions see it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import timedelta
from hashlib import sha256
from typing import Any, Literal

from django.utils import timezone
from django.utils.module_loading import import_string

from agents.extensions import registry
from agents.extensions.manifest import Role
from agents.llm.messages import Delta, Message, Reply
from agents.providers.choice import ModelChoice
from agents.usage.metering import Metered, Payer, metered_call
from retinue.core.ids import ID_LENGTH
from retinue.core.interrupt import Interrupt
from retinue.core.text import storable
from runners.loop.interface import Draft, Extension, Wait
from runners.sandbox import Sandbox
from runners.sessions.events import FileRef, Need, Recorded, RequestClosed, RequestOpened, Rewrite
from runners.sessions.journal import Journal
from runners.sessions.states import Verification


class ExtensionMissing(Exception):
    def __init__(self, name: str) -> None:
        super().__init__(f"This session uses the extension {name}, which is no longer installed. Install it again.")


class View:
    """Implements `SessionView`."""

    sandbox: Sandbox  # set once the extensions have named their mounts
    extensions: Sequence[Extension] = ()
    checkpoint: Callable[[], Any]

    def __init__(self, journal: Journal, interrupt: Interrupt) -> None:
        session = journal.session
        self._journal = journal
        self.id = session.pk
        self.root_id = session.root_id
        self.team_id = session.team_id
        self.role = Role.CHILD if session.parent_id else Role.ROOT
        self.depth = session.depth
        self.subagent = session.subagent
        self.read_only = session.read_only
        self.unattended = session.unattended
        self.repository = session.repository
        self.configuration = session.snapshot.configuration
        self.model = ModelChoice.model_validate(session.model_choice)
        self.interrupt = interrupt

    @property
    def messages(self) -> Sequence[Message]:
        return self._journal.history.messages

    @property
    def attachments(self) -> Sequence[FileRef]:
        return self._journal.history.attachments

    @property
    def has_unread(self) -> bool:
        return self._journal.history.person_spoke_last

    @property
    def tool_names(self) -> Sequence[str]:
        prompt = self._journal.history.prompt
        return [tool.name for tool in prompt.tools] if prompt else ()

    @property
    def counted_tokens(self) -> int:
        return self._journal.history.counted_tokens

    @property
    def verification(self) -> Verification:
        return Verification(self._journal.session.verification)

    def set_verification(self, verification: Verification) -> None:
        self._journal.change(verification=verification)

    def commit(self) -> None:
        self._journal.commit()

    def rewrite(self, change: Rewrite, *, tokens: int) -> None:
        self._journal.add(change)
        self._journal.change(context_tokens=tokens)

    def essentials(self) -> list[str]:
        return [text for extension in self.extensions for text in extension.essentials() if text]

    def records(self, kind: str) -> Sequence[Recorded]:
        return self._journal.history.records.get(kind, ())

    def record(self, kind: str, data: dict[str, Any], *, text: str = "", internal: bool = False) -> None:
        self._journal.add(Recorded(kind=kind, data=data, text=storable(text), internal=internal))

    def ask_person(
        self, key: str, need: Need, *, patience: timedelta, until_message: bool = False
    ) -> RequestClosed | Wait:
        history = self._journal.history
        request_id = sha256(f"{self.id} {key}".encode()).hexdigest()[:ID_LENGTH]
        if request_id not in history.open_requests and request_id not in history.closed_requests:
            self._journal.add(RequestOpened(request_id=request_id, expires_at=timezone.now() + patience, **dict(need)))
        if opened := history.open_requests.get(request_id):
            outcome: Literal["unattended", "withdrawn", "expired"]
            if self.unattended:
                outcome = "unattended"
            elif until_message and history.person_spoke_last:
                outcome = "withdrawn"
            elif timezone.now() >= opened.expires_at:
                outcome = "expired"
            else:
                return Wait(opened.waiting_for, opened.expires_at)
            self._journal.add(RequestClosed(request_id=request_id, outcome=outcome))
        return history.closed_requests[request_id]

    def ask_model(self, draft: Draft, *, purpose: str) -> Reply:
        return self.metered(draft, purpose=purpose).reply

    def metered(self, draft: Draft, *, purpose: str, on_delta: Callable[[list[Delta]], None] | None = None) -> Metered:
        session = self._journal.session
        self._journal.commit()
        usual = ModelChoice.model_validate(session.parent.model_choice) if session.parent else self.model
        stands_in = purpose == "turn" and draft.model.ref != usual.ref
        payer = Payer(self.team_id, self.id, self.root_id, session.starter_id, self.subagent or "", purpose)
        metered = metered_call(
            payer=replace(payer, instead_of=usual.ref) if stands_in else payer,
            model=draft.model,
            request=draft.request,
            on_delta=on_delta,
            interrupt=self.interrupt,
        )
        self._journal.charge(metered.reply.usage, metered.cost)
        return metered


def load_extensions(view: View) -> list[Extension]:
    """Make the runtimes of the snapshot's extensions that support this session's role."""
    extensions = []
    for enabled in view.configuration.extensions:
        manifest = registry.installed().get(enabled.name)
        if manifest is None:
            raise ExtensionMissing(enabled.name)
        if view.role in manifest.roles:
            extensions.append(import_string(manifest.runtime)(view, manifest.settings.model_validate(enabled.settings)))
    view.extensions = extensions = sorted(extensions, key=lambda extension: extension.goes_last)
    return extensions
