from anthropic import AsyncAnthropic
from pydantic_ai.models import Model
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.providers.anthropic import AnthropicProvider

from agents.llm.wires.base import NO_KEY, TIMEOUT, Connector
from retinue.core import http


class MessagesConnector(Connector):
    def build_model(self) -> Model:
        endpoint = self.endpoint
        sdk = AsyncAnthropic(
            api_key=endpoint.secret or NO_KEY,
            base_url=endpoint.base_url.rstrip("/").removesuffix("/v1"),
            http_client=http.client(trusted=endpoint.trusted),
            timeout=TIMEOUT,
            max_retries=0,
        )
        return AnthropicModel(endpoint.model, provider=AnthropicProvider(anthropic_client=sdk))


CONNECTOR = MessagesConnector
