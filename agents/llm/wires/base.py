from abc import ABC, abstractmethod
from typing import Any, ClassVar, cast

from pydantic_ai.models import Model
from pydantic_ai.settings import ModelSettings
from pydantic_ai.settings import ThinkingLevel as LibraryLevel

from agents.llm.endpoint import Endpoint
from agents.llm.messages import Request, ThinkingLevel
from agents.llm.transport import Chunks
from agents.llm.wires import copilot

# The SDKs insist on a key, and would look for one on the host. The transport sends the real one.
SDK_KEY = "unused"

# These refuse a level that a model lacks. All of their models that think have low, medium and high.
_THREE_LEVEL_PROVIDERS = (copilot.ID, "ollama")
_NEAREST_OF_THREE = {
    ThinkingLevel.MINIMAL: ThinkingLevel.LOW,
    ThinkingLevel.XHIGH: ThinkingLevel.HIGH,
    ThinkingLevel.MAX: ThinkingLevel.HIGH,
}


class Connector(ABC):
    """A pydantic-ai model and its provider's quirks. It holds no credential, so teams share it."""

    history_field: ClassVar[str]

    def __init__(self, provider: str, model_name: str, base_url: str) -> None:
        self.provider = provider
        self.model = self.build_model(model_name, base_url.strip().rstrip("/"))

    @abstractmethod
    def build_model(self, name: str, base_url: str) -> Model: ...

    def authorization(self, secret: str) -> dict[str, str]:
        return {"Authorization": f"Bearer {secret}"}

    def headers(self, endpoint: Endpoint, request: Request) -> dict[str, str]:
        headers = self.authorization(endpoint.secret) if endpoint.secret else {}
        return headers | copilot.headers(request) if self.provider == copilot.ID else headers

    def settings(self, request: Request) -> ModelSettings:
        # The announcement would tell the model to obey <system> tags, which a file or a web page can hold.
        settings = ModelSettings(cache=True, framing_announcement="never")
        level = request.thinking
        if self.provider in _THREE_LEVEL_PROVIDERS:
            level = _NEAREST_OF_THREE.get(level, level)
        settings["thinking"] = False if level is ThinkingLevel.OFF else cast(LibraryLevel, level.value)
        if request.max_output_tokens:
            settings["max_tokens"] = request.max_output_tokens
        if request.tools and not request.may_call_tools:
            settings["tool_choice"] = "none"
        return settings

    def mend_entries(self, entries: list[dict[str, Any]]) -> None:  # noqa: B027
        """Change, in place, entries of the history as the SDK wrote them."""

    def mend_stream(self, chunks: Chunks) -> Chunks:
        return chunks
