"""The event log's schema. The model's history, the transcript and the API's events all derive from it."""

import json
from datetime import datetime
from decimal import Decimal
from typing import Any, ClassVar, Literal

from pydantic import Field

from agents.llm.failures import FailureKind
from agents.llm.messages import AssistantMessage, Stop, ToolSpec, Usage
from retinue.core.schema import Frozen
from retinue.core.text import storable
from runners.sandbox.layout import HOME
from runners.sessions.states import Mode, Status, WaitingFor

SCHEMA_VERSION = 1


class EventData(Frozen):
    type: ClassVar[str]

    @property
    def is_internal(self) -> bool:
        return False

    def public(self) -> dict[str, Any]:
        """What people and API clients may see of the event."""
        return self.model_dump(mode="json")

    def body(self) -> str:
        return storable(json.dumps(self.model_dump(mode="json"), ensure_ascii=False, separators=(",", ":")))


class PromptSet(EventData):
    """Fixes the prompt's prefix, so that it stays the same across restarts and upgrades."""

    type = "prompt.set"
    system: str
    tools: tuple[ToolSpec, ...]

    @property
    def is_internal(self) -> bool:
        return True


class FileRef(Frozen):
    """Names a SessionFile."""

    id: str
    name: str
    size: int
    is_image: bool

    @property
    def path(self) -> str:
        """Where the sandbox has it, if a person attached it."""
        return f"{HOME}/attachments/{self.id}/{self.name}"


class UserSaid(EventData):
    type = "message.user"
    text: str
    files: tuple[FileRef, ...] = Field(default=(), exclude_if=lambda files: not files)
    author: str
    mode: Mode = Mode.STEER
    command: str = Field(default="", exclude_if=lambda name: not name)  # set if it is meant for an extension


class CommandDone(EventData):
    type = "command.done"

    @property
    def is_internal(self) -> bool:
        return True


class Rewrite(EventData):
    """Shortens what the model is told. The numbers are places in the conversation as it stood."""

    type = "history.rewritten"
    cut: int = 0  # what stands before this leaves,
    kept: tuple[int, ...] = ()  # except for these,
    summary: str = ""  # and a notice follows them
    texts: dict[int, str] = {}  # the new text of results and notices that stay
    thinking_from: int = 0  # earlier replies lose their thinking

    @property
    def is_internal(self) -> bool:
        return True


class AssistantSaid(EventData):
    """A whole reply. The tool calls in it count as requested."""

    type = "message.assistant"
    message: AssistantMessage
    stop: Stop
    usage: Usage
    cost: Decimal | None  # None where the price is unknown

    @property
    def is_answer(self) -> bool:
        return not self.message.calls and bool(self.message.text.strip())

    def public(self) -> dict[str, Any]:
        fields = self.model_dump(mode="json", exclude={"message": {"parts": {"__all__": {"opaque"}}}})
        return {"text": self.message.text, **fields.pop("message"), **fields}


class ToolStarted(EventData):
    type = "tool.started"
    call_id: str
    name: str


class ToolFinished(EventData):
    type = "tool.finished"
    call_id: str
    name: str
    text: str
    is_error: bool = False
    details: dict[str, Any] | None = None
    files: tuple[FileRef, ...] = Field(default=(), exclude_if=lambda files: not files)
    duration_ms: int = 0


class Retrying(EventData):
    type = "model.retrying"
    reason: str
    attempt: int
    delay_seconds: float
    failure: FailureKind


class LastTurn(EventData):
    """A child has met a limit. It gets one more turn, without tools, so that its work is not lost to its parent."""

    type = "session.last_turn"
    reason: str
    after_turns: int


class Recorded(EventData):
    """An extension's state, or news for it from outside. The model is told `text`, which is never public."""

    type = "record"
    kind: str
    data: dict[str, Any] = {}
    text: str = ""
    internal: bool = False

    @property
    def is_internal(self) -> bool:
        return self.internal

    def public(self) -> dict[str, Any]:
        return self.model_dump(mode="json", include={"kind", "data"})


class Question(Frozen):
    text: str
    choices: tuple[str, ...] = ()  # free text is always allowed too


class Need(Frozen):
    """Something that only a person can give: answers to `questions`, or else an approval."""

    subject: str  # what kind of thing it is, such as "questions", "tool" or "host"
    title: str
    detail: str = ""  # exactly what an approval covers
    questions: tuple[Question, ...] = ()
    # An admin may approve it for the whole team, and not only for this session.
    team_wide: bool = False

    @property
    def waiting_for(self) -> WaitingFor:
        return WaitingFor.ANSWER if self.questions else WaitingFor.APPROVAL


class RequestOpened(EventData, Need):
    type = "request.opened"
    request_id: str
    expires_at: datetime


class RequestClosed(EventData):
    type = "request.closed"
    request_id: str
    outcome: Literal["answered", "approved", "denied", "expired", "unattended", "withdrawn"]
    answers: tuple[str, ...] = ()
    note: str = ""
    for_team: bool = False
    author: str = ""


class CancelRequested(EventData):
    type = "session.cancel_requested"
    author: str


class StatusChanged(EventData):
    type = "session.status"
    status: Status
    waiting_for: WaitingFor | None = None
    error: str | None = None


EVENT_TYPES: dict[str, type[EventData]] = {kind.type: kind for kind in EventData.__subclasses__()}
