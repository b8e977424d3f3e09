"""From Retinue's messages to pydantic-ai's. The same messages always give the same result."""

import json
import re
from collections.abc import Sequence
from typing import Any

from pydantic_ai import messages as ai

from agents.llm.endpoint import Endpoint, Wire
from agents.llm.messages import AssistantMessage, Message, Part, Text, Thinking, ToolCall, ToolMessage, UserMessage
from retinue.core.text import storable

# Providers refuse a message or a result that says nothing.
EMPTY = "(empty)"
IMAGES_LEFT_OUT = "\n(The images here were left out, because this model refused them.)"

_REASONING_FIELDS = ("reasoning", "reasoning_content", "reasoning_text")
_TOOL_NAME = re.compile(r"[a-zA-Z_][a-zA-Z0-9_-]{0,63}")


class Translator:
    def __init__(self, endpoint: Endpoint, last_thought: Thinking | None, *, with_images: bool) -> None:
        self.last_thought = last_thought
        self._endpoint = endpoint
        self._with_images = with_images
        self._renamed_calls: dict[str, str] = {}

    def translate(self, messages: Sequence[Message], start: int) -> list[ai.ModelMessage]:
        """`start` is where in the conversation the first of `messages` stands."""
        return ai.repair_messages([self._message(message, place) for place, message in enumerate(messages, start)])

    def _message(self, message: Message, place: int) -> ai.ModelMessage:
        if isinstance(message, UserMessage):
            return ai.ModelRequest([ai.UserPromptPart(self._content(message))])
        if isinstance(message, ToolMessage):
            return ai.ModelRequest([self._result(message)])
        self._renamed_calls = {}
        parts = self._own_parts(message) if message.model == self._endpoint.ref else self._foreign_parts(message, place)
        if not parts or isinstance(parts[-1], ai.ThinkingPart):
            parts.append(ai.TextPart(EMPTY))
        return ai.ModelResponse(parts)

    def _own_parts(self, message: AssistantMessage) -> list[ai.ModelResponsePart]:
        parts: list[ai.ModelResponsePart] = []
        for part in message.parts:
            if isinstance(part, Thinking):
                self.last_thought = part
                parts.append(ai.ThinkingPart(part.text, **_opaque(part)))
            elif isinstance(part, ToolCall):
                parts.append(ai.ToolCallPart(_tool_name(part.name), part.arguments, part.id, **_opaque(part)))
            elif part.text.strip():
                parts.append(ai.TextPart(part.text, **_opaque(part)))
        # Some servers that have sent a reasoning field want it on every later call, even if it is empty.
        thought = self.last_thought
        if thought and message.calls and thought not in message.parts:
            opaque = _opaque(thought)
            if opaque.get("id") in _REASONING_FIELDS:
                parts.insert(0, ai.ThinkingPart("", **opaque))
        return parts

    def _foreign_parts(self, message: AssistantMessage, place: int) -> list[ai.ModelResponsePart]:
        """Another model's thinking and signatures are of no use to this one, and its call ids may be refused."""
        parts: list[ai.ModelResponsePart] = []
        for part in message.parts:
            if isinstance(part, ToolCall):
                # Nine letters and digits suit every provider, Mistral included.
                call_id = self._renamed_calls[part.id] = f"c{place:05x}{len(parts):03x}"
                parts.append(ai.ToolCallPart(_tool_name(part.name), part.arguments, call_id))
            elif isinstance(part, Text) and part.text.strip():
                parts.append(ai.TextPart(part.text))
        return parts

    def _result(self, message: ToolMessage) -> ai.ToolReturnPart:
        # The OpenAI wires have no flag for an error, and pydantic-ai would wrap its text in JSON instead.
        flagged = message.is_error and not message.images and self._endpoint.wire in (Wire.MESSAGES, Wire.GEMINI)
        return ai.ToolReturnPart(
            _tool_name(message.name),
            self._content(message),
            self._renamed_calls.get(message.call_id, message.call_id),
            outcome="failed" if flagged else "success",
        )

    def _content(self, message: UserMessage | ToolMessage) -> str | list[ai.UserContent]:
        text = storable(message.text) if message.text.strip() else EMPTY
        if not message.images:
            return text
        if not self._with_images:
            return text + IMAGES_LEFT_OUT
        return [text, *(ai.BinaryContent(image.data, media_type=image.media_type) for image in message.images)]


def _opaque(part: Part) -> dict[str, Any]:
    """With sorted keys, because PostgreSQL does not keep their order."""
    return json.loads(json.dumps(part.opaque, sort_keys=True)) if part.opaque else {}


def _tool_name(name: str) -> str:
    """A model can make up a name that its provider would then refuse in every later request."""
    return name if _TOOL_NAME.fullmatch(name) else "invalid_tool_name"
