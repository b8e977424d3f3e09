"""OpenAI Responses, which ChatGPT's Codex backend speaks too."""

from typing import Any, cast

from openai import AsyncStream
from openai.types.responses import ResponseStreamEvent
from pydantic_ai.models import Model
from pydantic_ai.models.openai import OpenAIResponsesModel, OpenAIResponsesModelSettings
from pydantic_ai.settings import ModelSettings

from agents.llm.endpoint import Endpoint
from agents.llm.messages import Request
from agents.llm.transport import Chunks
from agents.llm.wires import copilot
from agents.llm.wires.openai import OpenAIConnector, PlainResource, sdk_for

MIN_OUTPUT_TOKENS = 16
CHATGPT = "chatgpt"


class ResponsesConnector(OpenAIConnector):
    history_field = "input"

    def build_model(self, name: str, base_url: str) -> Model:
        sdk = sdk_for(base_url)
        vars(sdk)["responses"] = PlainResource(sdk, "/responses", AsyncStream[ResponseStreamEvent])
        return OpenAIResponsesModel(name, provider=self.library_provider(sdk))

    def headers(self, endpoint: Endpoint, request: Request) -> dict[str, str]:
        headers = super().headers(endpoint, request)
        if self.provider == CHATGPT:
            headers["originator"] = "retinue"
            if request.cache_key:
                headers["session-id"] = headers["x-client-request-id"] = request.cache_key
        return headers

    def settings(self, request: Request) -> ModelSettings:
        settings = cast(OpenAIResponsesModelSettings, super().settings(request))
        settings["openai_store"] = False  # the provider is asked to keep no copy of the conversation
        if "max_tokens" in settings:
            settings["max_tokens"] = max(settings["max_tokens"], MIN_OUTPUT_TOKENS)
        if self.provider == CHATGPT:
            settings.pop("max_tokens", None)
        # OpenAI's own API refuses to summarise thinking for an organisation that it has not verified.
        if self.provider in (CHATGPT, copilot.ID):
            settings["thinking_summary"] = True
        return settings

    def mend_entries(self, entries: list[dict[str, Any]]) -> None:
        if self.provider == copilot.ID:
            for entry in entries:
                entry.pop("id", None)  # made up by `mend_stream`

    def mend_stream(self, chunks: Chunks) -> Chunks:
        return copilot.with_steady_item_ids(chunks) if self.provider == copilot.ID else chunks


CONNECTOR = ResponsesConnector
