from openai import AsyncOpenAI
from pydantic_ai.models import Model
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from agents.llm.wires.base import NO_KEY, TIMEOUT, Connector
from retinue.core import http


class ChatConnector(Connector):
    def build_model(self) -> Model:
        endpoint = self.endpoint
        sdk = AsyncOpenAI(
            api_key=endpoint.secret or NO_KEY,
            base_url=endpoint.base_url,
            http_client=http.client(trusted=endpoint.trusted),
            timeout=TIMEOUT,
            max_retries=0,
        )
        return OpenAIChatModel(
            endpoint.model,
            provider=OpenAIProvider(openai_client=sdk),
            profile={"openai_chat_streaming_requires_finish_reason": True},
        )


CONNECTOR = ChatConnector
