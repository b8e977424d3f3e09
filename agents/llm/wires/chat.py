"""OpenAI Chat Completions."""

from openai import AsyncStream
from openai.types.chat import ChatCompletionChunk
from pydantic_ai.models import Model
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.profiles.openai import OpenAIModelProfile

from agents.llm.wires.openai import OpenAIConnector, PlainResource, sdk_for


class ChatConnector(OpenAIConnector):
    history_field = "messages"

    def build_model(self, name: str, base_url: str) -> Model:
        sdk = sdk_for(base_url)
        vars(sdk.chat)["completions"] = PlainResource(sdk, "/chat/completions", AsyncStream[ChatCompletionChunk])
        provider = self.library_provider(sdk)
        # Without this, a stream that was cut short passes for a whole reply.
        profile = OpenAIModelProfile(openai_chat_streaming_requires_finish_reason=True)
        if self.provider == "openrouter":
            from pydantic_ai.models.openrouter import OpenRouterModel

            return OpenRouterModel(name, provider=provider, profile=profile)
        return OpenAIChatModel(name, provider=provider, profile=profile)


CONNECTOR = ChatConnector
