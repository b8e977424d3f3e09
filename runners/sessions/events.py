"""The event log's schema. The model's history, the transcript and the API's events all derive from it."""

import json
from decimal import Decimal
from typing import Any, ClassVar

from agents.llm.messages import AssistantMessage, Stop, ToolSpec, Usage
from retinue.core.schema import Frozen
from retinue.core.text import storable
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


class UserSaid(EventData):
    type = "message.user"
    text: str
    author: str
    mode: Mode = Mode.STEER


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
    duration_ms: int = 0


class Retrying(EventData):
    type = "model.retrying"
    reason: str
    attempt: int
    delay_seconds: float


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


class CancelRequested(EventData):
    type = "session.cancel_requested"
    author: str


class StatusChanged(EventData):
    type = "session.status"
    status: Status
    waiting_for: WaitingFor | None = None
    error: str | None = None


EVENT_TYPES: dict[str, type[EventData]] = {kind.type: kind for kind in EventData.__subclasses__()}
