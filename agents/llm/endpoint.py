from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum


class Wire(StrEnum):
    CHAT = "chat"
    RESPONSES = "responses"
    MESSAGES = "messages"
    GEMINI = "gemini"


@dataclass(frozen=True)
class Endpoint:
    """Everything one call needs. Nothing is taken from the process's environment."""

    provider: str  # the catalog's id, such as "anthropic" or "github-copilot"
    model: str
    wire: Wire
    base_url: str
    secret: str = field(repr=False)
    # An operator's address is trusted; a team's passes the outbound guard.
    trusted: bool
    headers: Mapping[str, str] = field(default_factory=dict, repr=False, hash=False)

    @property
    def ref(self) -> str:
        return f"{self.provider}/{self.model}"
