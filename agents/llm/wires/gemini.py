from pydantic_ai.models import Model
from pydantic_ai.models.google import GoogleModel
from pydantic_ai.providers.google import GoogleProvider

from agents.llm.wires.base import NO_KEY, Connector
from retinue.core import http


class GeminiConnector(Connector):
    def build_model(self) -> Model:
        endpoint = self.endpoint
        provider = GoogleProvider(
            api_key=endpoint.secret or NO_KEY,
            base_url=endpoint.base_url.rstrip("/").removesuffix("/v1beta").removesuffix("/v1"),
            http_client=http.client(trusted=endpoint.trusted),
        )
        return GoogleModel(endpoint.model, provider=provider)


CONNECTOR = GeminiConnector
