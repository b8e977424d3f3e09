"""Retinue's own form of a conversation. Providers' formats are translated to and from it at the edge."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated, Any, Literal

from pydantic import Field

from retinue.core.schema import Frozen


class ThinkingLevel(StrEnum):
    OFF = "off"
    MINIMAL = "minimal"
    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"
    XHIGH = "xhigh"
    MAX = "max"


class Part(Frozen):
    # Signatures and item ids that the provider wants back unaltered. Only `agents.llm` looks inside.
    opaque: dict[str, Any] | None = None


class Text(Part):
    kind: Literal["text"] = "text"
    text: str


class Thinking(Part):
    kind: Literal["thinking"] = "thinking"
    text: str

    @property
    def is_signed(self) -> bool:
        return bool(self.opaque and self.opaque.get("signature"))


class ToolCall(Part):
    kind: Literal["tool_call"] = "tool_call"
    id: str
    name: str
    arguments: str  # JSON as the model wrote it, which may be malformed


class Image(Frozen):
    media_type: str
    data: bytes


class UserMessage(Frozen):
    text: str
    is_notice: bool = False  # from the platform, not from whoever gave the task
    images: tuple[Image, ...] = ()


class AssistantMessage(Frozen):
    model: str  # "provider/model"
    parts: tuple[Annotated[Text | Thinking | ToolCall, Field(discriminator="kind")], ...]

    @property
    def text(self) -> str:
        return "\n\n".join(part.text for part in self.parts if isinstance(part, Text))

    @property
    def calls(self) -> list[ToolCall]:
        return [part for part in self.parts if isinstance(part, ToolCall)]


class ToolMessage(Frozen):
    call_id: str
    name: str
    text: str
    is_error: bool = False
    images: tuple[Image, ...] = ()


Message = UserMessage | AssistantMessage | ToolMessage


class ToolSpec(Frozen):
    name: str
    description: str
    parameters: dict[str, Any]  # JSON Schema


@dataclass(frozen=True)
class Request:
    system: str
    messages: tuple[Message, ...]
    tools: tuple[ToolSpec, ...] = ()
    # False forbids calls while the tools stay listed, so that the cached prefix holds.
    may_call_tools: bool = True
    thinking: ThinkingLevel = ThinkingLevel.OFF
    max_output_tokens: int | None = None
    # Requests that extend one another share a key, which keeps them on one provider cache.
    cache_key: str = ""
    from_person: bool = False

    @property
    def has_images(self) -> bool:
        return any(getattr(message, "images", ()) for message in self.messages)


class Usage(Frozen):
    input_tokens: int = 0  # cached ones included
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0


class Stop(StrEnum):
    DONE = "done"
    LENGTH = "length"  # cut at the output limit: the message's calls must not run
    REFUSED = "refused"


@dataclass(frozen=True)
class Reply:
    message: AssistantMessage
    usage: Usage
    stop: Stop


@dataclass(frozen=True)
class Delta:
    kind: Literal["text", "thinking"]
    text: str
