"""What the two OpenAI wires share."""

from functools import partial
from typing import Any, cast

from openai import AsyncOpenAI, AsyncStream, NotGiven, Omit
from pydantic_ai.models.openai import OpenAIChatModelSettings
from pydantic_ai.providers import Provider, infer_provider_class
from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider
from pydantic_ai.settings import ModelSettings

from agents.llm.messages import Request
from agents.llm.transport import relay
from agents.llm.wires import copilot
from agents.llm.wires.base import SDK_KEY, Connector

# Providers whose models pydantic-ai knows, by its names for them. Any other is taken to have no quirks.
_LIBRARY_NAMES = {
    "openai": "openai",
    "azure-openai": "azure",
    "chatgpt": "openai-codex",
    "deepseek": "deepseek",
    "ollama": "ollama",
    "openrouter": "openrouter",
    copilot.ID: "github-copilot",
}
_TAKE_CACHE_KEY = ("openai", "azure-openai", "chatgpt")


def sdk_for(base_url: str) -> AsyncOpenAI:
    return AsyncOpenAI(api_key=SDK_KEY, base_url=base_url, http_client=relay, max_retries=0)


class PlainResource:
    """Stands in for an SDK resource, whose `create` spends most of its time checking parameters against their types."""

    def __init__(self, sdk: AsyncOpenAI, path: str, stream_class: type[AsyncStream[Any]]) -> None:
        self._post = partial(sdk.post, path, cast_to=object, stream=True, stream_cls=stream_class)

    async def create(
        self, *, extra_body: dict[str, Any] | None, extra_headers: object, timeout: object, **parameters: Any
    ) -> object:
        """The transport sets the headers and the timeout."""
        given = {name: value for name, value in parameters.items() if not isinstance(value, Omit | NotGiven)}
        return await self._post(body=given | (extra_body or {}))


class OpenAIConnector(Connector):
    def library_provider(self, sdk: AsyncOpenAI) -> Provider[AsyncOpenAI]:
        if name := _LIBRARY_NAMES.get(self.provider):
            return infer_provider_class(name)(openai_client=sdk)  # type: ignore[call-arg]
        return OpenAICompatibleProvider(self.provider, openai_client=sdk)

    def settings(self, request: Request) -> ModelSettings:
        settings = cast(OpenAIChatModelSettings, super().settings(request))
        if request.cache_key and self.provider in _TAKE_CACHE_KEY:
            settings["openai_prompt_cache_key"] = request.cache_key
        if self.provider == copilot.ID:
            # Copilot caches by itself, and not all of its models know the level "none".
            del settings["cache"]
            if not settings["thinking"]:
                del settings["thinking"]
        return settings
