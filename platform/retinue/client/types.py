"""The API's replies. Plain dataclasses, since building pydantic models would add a tenth to each command's time."""

from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import Any, Self

ENDED = ("completed", "failed", "cancelled")


@dataclass(frozen=True, kw_only=True)
class Reply:
    # As it came, with the fields that this client does not know.
    whole: dict[str, Any] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, whole: dict[str, Any]) -> Self:
        known = {each.name: whole[each.name] for each in fields(cls) if each.name in whole}
        return cls(**known | {"whole": whole})


@dataclass(frozen=True, kw_only=True)
class Session(Reply):
    id: str
    parent: str | None
    title: str
    status: str
    waiting_for: str | None
    result: str | None
    error: str | None
    model: str
    thinking: str | None
    subagent: str | None
    verification: str | None
    total_cost: float | None
    context_tokens: int
    context_window: int
    unattended: bool
    private: bool
    started_by: str
    last_seq: int

    @property
    def created_at(self) -> datetime:
        return datetime.fromisoformat(self.whole["created_at"])

    @property
    def updated_at(self) -> datetime:
        return datetime.fromisoformat(self.whole["updated_at"])

    @property
    def has_ended(self) -> bool:
        return self.status in ENDED


@dataclass(frozen=True, kw_only=True)
class Event(Reply):
    """A stored event, or a `delta`, which has no `seq`."""

    session: str
    subagent: str | None = None  # set if and only if it is a child's
    seq: int | None = None
    type: str
    data: dict[str, Any]

    @property
    def is_ending(self) -> bool:
        return self.type == "session.status" and self.data["status"] in ENDED


@dataclass(frozen=True, kw_only=True)
class Models(Reply):
    default: str
    thinking: str
    models: list[str]
    thinking_levels: list[str]
