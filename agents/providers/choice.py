from typing import Literal

from agents.llm.messages import ThinkingLevel
from retinue.core.schema import Frozen

AccountKind = Literal["team", "platform"]


class ModelChoice(Frozen):
    """A model as a session remembers it. The credential is looked up anew for each call."""

    provider: str
    name: str
    thinking: ThinkingLevel
    account: AccountKind

    @property
    def ref(self) -> str:
        return f"{self.provider}/{self.name}"
