"""Gemini."""

import httpx2
from google.genai import Client
from google.genai.types import HttpOptions, HttpRetryOptions
from pydantic_ai.models import Model
from pydantic_ai.models.google import GoogleModel
from pydantic_ai.providers.google import GoogleProvider

from agents.llm.transport import relay
from agents.llm.wires.base import SDK_KEY, Connector

API_VERSION = "v1beta"


class GeminiConnector(Connector):
    history_field = "contents"

    def build_model(self, name: str, base_url: str) -> Model:
        options = HttpOptions(
            base_url=base_url.removesuffix(f"/{API_VERSION}").removesuffix("/v1"),
            api_version=API_VERSION,
            httpx_async_client=relay,
            httpx_client=httpx2.Client(transport=httpx2.BaseTransport(), trust_env=False),  # never used
            retry_options=HttpRetryOptions(attempts=1),
        )
        sdk = Client(vertexai=False, api_key=SDK_KEY, http_options=options)
        return GoogleModel(name, provider=GoogleProvider(client=sdk))

    def authorization(self, secret: str) -> dict[str, str]:
        return {"x-goog-api-key": secret}


CONNECTOR = GeminiConnector
