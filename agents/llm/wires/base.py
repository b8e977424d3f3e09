from abc import ABC, abstractmethod

import httpx2
from pydantic_ai.messages import InstructionPart
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from agents.llm.endpoint import Endpoint
from agents.llm.messages import Request, ThinkingLevel

# A model may think, or a local one load, for minutes before it sends a byte.
TIMEOUT = httpx2.Timeout(600, connect=10)
# The SDKs insist on a key, and would look for one in the environment.
NO_KEY = "none"


class Connector(ABC):
    """An endpoint's pydantic-ai model, shared by every call to that endpoint."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self.model = self.build_model()

    @abstractmethod
    def build_model(self) -> Model: ...

    def settings(self, request: Request) -> ModelSettings:
        thinking = False if request.thinking is ThinkingLevel.OFF else request.thinking.value
        settings = ModelSettings(thinking=thinking, cache=True, extra_headers=dict(self.endpoint.headers))
        if request.max_output_tokens:
            settings["max_tokens"] = request.max_output_tokens
        if request.tools and not request.may_call_tools:
            settings["tool_choice"] = "none"
        return settings

    def parameters(self, request: Request) -> ModelRequestParameters:
        return ModelRequestParameters(
            function_tools=[
                ToolDefinition(
                    name=tool.name, description=tool.description, parameters_json_schema=tool.parameters, strict=False
                )
                for tool in request.tools
            ],
            instruction_parts=[InstructionPart(request.system)] if request.system else [],
        )
