"""The API's replies. Fields that this client does not know are kept, so `model_dump` gives the whole reply."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel

ENDED = ("completed", "failed", "cancelled")


class Reply(BaseModel, frozen=True, extra="allow"):
    pass


class Session(Reply, frozen=True):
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
    created_at: datetime
    updated_at: datetime

    @property
    def has_ended(self) -> bool:
        return self.status in ENDED


class Event(Reply, frozen=True):
    """A stored event, or a `delta`, which has no `seq`."""

    session: str
    subagent: str | None = None  # set if and only if it is a child's
    seq: int | None = None
    type: str
    data: dict[str, Any]

    @property
    def is_ending(self) -> bool:
        return self.type == "session.status" and self.data["status"] in ENDED


class Models(Reply, frozen=True):
    default: str
    thinking: str
    models: list[str]
    thinking_levels: list[str]
