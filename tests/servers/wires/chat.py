"""OpenAI Chat Completions."""

from itertools import zip_longest

from tests.servers.steps import Call
from tests.servers.wires.common import NAME, Event, Message, Tool, require, require_paired, split

FINISH = {"done": "stop", "length": "length", "refused": "content_filter"}


def parse(request):
    body = request.body
    require(body.get("stream") is True, "This server only streams.")
    require(body.get("messages"), "messages must not be empty.")
    require(body.get("tools") != [], "tools must not be an empty list.")
    require("tool_choice" not in body or "tools" in body, "tool_choice needs tools.")
    request.model = body["model"]
    request.may_call_tools = body.get("tool_choice") != "none"
    request.max_output_tokens = body.get("max_completion_tokens", body.get("max_tokens"))
    for tool in body.get("tools", []):
        function = tool["function"]
        require(NAME.fullmatch(function["name"]), f"Invalid tool name {function['name']!r}.")
        request.tools.append(Tool(function["name"], function.get("description", ""), function["parameters"]))
    for entry in body["messages"]:
        message = _message(entry)
        if message.role in ("system", "developer"):
            request.system += message.text
        else:
            request.messages.append(message)
    require_paired(request.messages)


def _message(entry):
    content = entry.get("content")
    require(entry.get("tool_calls") != [], "tool_calls must not be an empty list.")
    require(content is not None or entry.get("tool_calls"), "Null content needs tool calls.")
    blocks = content if isinstance(content, list) else [{"type": "text", "text": content or ""}]
    images = sum(block["type"] == "image_url" for block in blocks)
    require(not images or entry["role"] == "user", "Only a user message can hold images.")
    calls = [Call(c["function"]["name"], c["function"]["arguments"], c["id"]) for c in entry.get("tool_calls", [])]
    for call in calls:
        require(0 < len(call.id) <= 40, f"Invalid call id {call.id!r}.")
        require(NAME.fullmatch(call.name), f"Invalid tool name {call.name!r}.")
    thinking = "".join(entry.get(name, "") for name in ("reasoning", "reasoning_content", "reasoning_text"))
    return Message(
        entry["role"],
        "".join(block.get("text", "") for block in blocks),
        thinking=thinking + "".join(detail.get("text", "") for detail in entry.get("reasoning_details", [])),
        calls=calls,
        call_id=entry.get("tool_call_id"),
        images=images,
    )


def events(request, answer):
    head = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1, "model": request.model}

    def chunk(finish=None, **delta):
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        return Event({**head, "choices": [choice]}, is_delta=bool(delta))

    yield chunk(role="assistant")
    for piece in split(answer.thinking, answer.pieces):
        yield chunk(reasoning_content=piece)
    for piece in split(answer.text, answer.pieces):
        yield chunk(content=piece)
    for index, call in enumerate(answer.calls):
        function = {"name": call.name, "arguments": ""}
        yield chunk(tool_calls=[{"index": index, "id": call.id, "type": "function", "function": function}])
    # Parallel calls interleave their fragments.
    for pieces in zip_longest(*(split(call.arguments, answer.pieces) for call in answer.calls)):
        for index, piece in enumerate(pieces):
            if piece:
                yield chunk(tool_calls=[{"index": index, "function": {"arguments": piece}}])
    yield chunk("tool_calls" if answer.calls and answer.stop == "done" else FINISH[answer.stop])
    if request.body.get("stream_options", {}).get("include_usage"):
        tokens = answer.tokens
        usage = {
            "prompt_tokens": tokens.input,
            "completion_tokens": tokens.output,
            "total_tokens": tokens.input + tokens.output,
            "prompt_tokens_details": {"cached_tokens": tokens.cached},
        }
        yield Event({**head, "choices": [], "usage": usage})
    yield Event("[DONE]")


def error(failure):
    kind = failure.code or ("server_error" if failure.status >= 500 else "invalid_request_error")
    return {"error": {"message": failure.message, "type": kind, "param": None, "code": failure.code}}


def error_events(request, failure):
    yield Event(error(failure))
