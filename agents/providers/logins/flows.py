from typing import Protocol

from agents.providers.accounts import Secret
from agents.providers.logins import chatgpt, copilot
from agents.providers.logins.oauth import Pending, Started


class Flow(Protocol):
    """One vendor's device login. Run each step with `oauth.run`."""

    async def start(self) -> Started: ...

    async def poll(self, device_code: str, user_code: str) -> Secret | Pending: ...

    async def refresh(self, secret: Secret) -> Secret: ...


FLOWS: dict[str, Flow] = {"github-copilot": copilot, "chatgpt": chatgpt}
