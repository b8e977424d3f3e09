from enum import StrEnum

from agents.llm.messages import AssistantMessage


class FailureKind(StrEnum):
    RATE_LIMITED = "rate_limited"
    OVERLOADED = "overloaded"
    CONNECTION = "connection"  # unreachable, timed out or cut short
    OVERFLOW = "overflow"
    DEAD_KEY = "dead_key"
    PLAN_EXHAUSTED = "plan_exhausted"
    UNAVAILABLE = "unavailable"  # no such model, or no credential for it
    REJECTED = "rejected"


class ModelFailure(Exception):
    """A model call that gave no reply. The message is fit to show, and holds no credential."""

    def __init__(self, kind: FailureKind, message: str, *, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.kind = kind
        self.retry_after = retry_after
        self.fragment: AssistantMessage | None = None  # what the model had written by then, which is billed

    @property
    def transient(self) -> bool:
        return self.kind in (FailureKind.RATE_LIMITED, FailureKind.OVERLOADED, FailureKind.CONNECTION)
