"""From pydantic-ai's response to Retinue's reply."""

import json
from typing import Any

from pydantic_ai import messages as ai

from agents.llm.classify import failure
from agents.llm.endpoint import Endpoint
from agents.llm.failures import FailureKind
from agents.llm.messages import AssistantMessage, Reply, Stop, Text, Thinking, ToolCall, Usage
from retinue.core.ids import new_id
from retinue.core.text import storable

_OPAQUE_FIELDS = ("id", "signature", "provider_name", "provider_details")
_STOPS = {"length": Stop.LENGTH, "content_filter": Stop.REFUSED}


def reply_from(response: ai.ModelResponse, endpoint: Endpoint) -> Reply:
    if response.state != "complete":
        raise failure(FailureKind.CONNECTION, endpoint, "The reply was cut short.")
    if response.finish_reason == "error":
        raise failure(FailureKind.OVERLOADED, endpoint, "The model gave up in the middle of its reply.")
    usage = response.usage
    return Reply(
        message_from(response, endpoint),
        Usage(
            input_tokens=usage.input_tokens,
            output_tokens=usage.output_tokens,
            cache_read_tokens=usage.cache_read_tokens,
            cache_write_tokens=usage.cache_write_tokens,
        ),
        _STOPS.get(response.finish_reason or "", Stop.DONE),
    )


def message_from(response: ai.ModelResponse, endpoint: Endpoint) -> AssistantMessage:
    return AssistantMessage(model=endpoint.ref, parts=_parts(response))


def _parts(response: ai.ModelResponse) -> tuple[Text | Thinking | ToolCall, ...]:
    parts: list[Text | Thinking | ToolCall] = []
    call_ids = {""}
    for part in response.parts:
        opaque = _storable({name: value for name in _OPAQUE_FIELDS if (value := getattr(part, name, None))}) or None
        if isinstance(part, ai.TextPart) and part.content:
            parts.append(Text(text=storable(part.content), opaque=opaque))
        elif isinstance(part, ai.ThinkingPart):
            parts.append(Thinking(text=storable(part.content), opaque=opaque))
        elif isinstance(part, ai.ToolCallPart):
            call_id = storable(part.tool_call_id)
            if call_id in call_ids:
                call_id = f"call_{new_id()}"
            call_ids.add(call_id)
            arguments = json.dumps(part.args, ensure_ascii=False) if isinstance(part.args, dict) else part.args or "{}"
            parts.append(
                ToolCall(id=call_id, name=storable(part.tool_name), arguments=storable(arguments), opaque=opaque)
            )
    return tuple(parts)


def _storable(value: Any) -> Any:
    if isinstance(value, dict):
        return {storable(key): _storable(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_storable(each) for each in value]
    return storable(value) if isinstance(value, str) else value
