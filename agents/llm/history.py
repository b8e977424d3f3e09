"""From Retinue's messages to pydantic-ai's."""

from collections.abc import Sequence

from pydantic_ai import messages as ai

from agents.llm.endpoint import Endpoint
from agents.llm.messages import AssistantMessage, Message, Text, ToolCall, ToolMessage


def history_for(messages: Sequence[Message], endpoint: Endpoint) -> list[ai.ModelMessage]:
    return ai.repair_messages([_translate(message, endpoint) for message in messages])


def _translate(message: Message, endpoint: Endpoint) -> ai.ModelMessage:
    if isinstance(message, AssistantMessage):
        own = message.model == endpoint.ref
        parts: list[ai.ModelResponsePart] = []
        for part in message.parts:
            opaque = part.opaque if own and part.opaque else {}
            if isinstance(part, Text):
                parts.append(ai.TextPart(part.text, **opaque))
            elif isinstance(part, ToolCall):
                parts.append(ai.ToolCallPart(part.name, part.arguments, part.id, **opaque))
            elif own:
                parts.append(ai.ThinkingPart(part.text, **opaque))
        return ai.ModelResponse(parts)
    images = [ai.BinaryContent(image.data, media_type=image.media_type) for image in message.images]
    text = message.text if message.text.strip() else "(empty)"
    content = [text, *images] if images else text
    if isinstance(message, ToolMessage):
        return ai.ModelRequest([ai.ToolReturnPart(message.name, content, message.call_id)])
    return ai.ModelRequest([ai.UserPromptPart(content)])
