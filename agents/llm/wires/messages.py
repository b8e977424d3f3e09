"""Anthropic Messages."""

from anthropic import AsyncAnthropic
from pydantic_ai.models import Model
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.profiles import merge_profile
from pydantic_ai.providers.anthropic import AnthropicProvider
from pydantic_ai.settings import ModelSettings

from agents.llm.messages import Request
from agents.llm.transport import relay
from agents.llm.wires import copilot
from agents.llm.wires.base import SDK_KEY, Connector

MIN_THINKING_TOKENS = 1024


class MessagesConnector(Connector):
    history_field = "messages"

    def build_model(self, name: str, base_url: str) -> Model:
        through_copilot = self.provider == copilot.ID
        sdk = AsyncAnthropic(
            api_key=SDK_KEY,
            base_url=base_url.removesuffix("/v1"),
            http_client=relay,
            max_retries=0,
            default_headers={"anthropic-version": "2023-06-01"} if through_copilot else None,
        )
        provider = AnthropicProvider(anthropic_client=sdk)
        if not through_copilot:
            return AnthropicModel(name, provider=provider)
        # Copilot writes 4.6 for 4-6, and is known to take only the older API version and cache marks on blocks.
        profile = merge_profile(provider.model_profile(name.replace(".", "-")), {"supports_auto_cache": False})
        return AnthropicModel(name, provider=provider, profile=profile)

    def settings(self, request: Request) -> ModelSettings:
        settings = super().settings(request)
        if request.max_output_tokens and request.max_output_tokens <= MIN_THINKING_TOKENS:
            settings["thinking"] = False
        return settings


CONNECTOR = MessagesConnector
