"""Anthropic Messages."""

import hashlib
import json

from tests.servers.steps import Call
from tests.servers.wires.common import NAME, Message, Tool, require, require_paired, split, typed

STOP = {"done": "end_turn", "length": "max_tokens", "refused": "refusal"}
ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    529: "overloaded_error",
}


def signature(thinking):
    return hashlib.sha256(thinking.encode(errors="replace")).hexdigest()


def parse(request):
    body = request.body
    version = request.headers.get("anthropic-version")
    require(version in ("2023-06-01", "2026-10-21"), "Unknown anthropic-version.")
    if version != "2023-06-01":
        require(not body.keys() & {"temperature", "top_p", "top_k"}, "Sampling parameters are not supported.")
    require(body.get("stream") is True, "This server only streams.")
    require(body.get("messages"), "messages must not be empty.")
    require(body["messages"][-1]["role"] == "user", "The conversation must end with a user message.")
    require("max_tokens" in body, "max_tokens is required.")
    budget = body.get("thinking", {}).get("budget_tokens")
    require(budget is None or 1024 <= budget < body["max_tokens"], "budget_tokens must be from 1024 to max_tokens.")
    require(request.raw.count(b'"cache_control":') <= 4, "At most four blocks may have cache_control.")
    request.model = body["model"]
    request.system = "".join(_text(block) for block in _blocks(body.get("system") or []))
    request.may_call_tools = body.get("tool_choice", {}).get("type") != "none"
    request.max_output_tokens = body["max_tokens"]
    for tool in body.get("tools", []):
        require(NAME.fullmatch(tool["name"]), f"Invalid tool name {tool['name']!r}.")
        request.tools.append(Tool(tool["name"], tool.get("description", ""), tool["input_schema"]))
    for entry in body["messages"]:
        blocks = _blocks(entry["content"])
        require(blocks, "Messages must have non-empty content.")
        request.messages += [_assistant(blocks)] if entry["role"] == "assistant" else _user(blocks)
    ids = [call.id for message in request.messages for call in message.calls]
    require(len(ids) == len(set(ids)), "tool_use ids must be unique.")
    require_paired(request.messages)


def _blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _text(block):
    require(block["text"].strip(), "Text blocks must contain text other than white space.")
    return block["text"]


def _assistant(blocks):
    message = Message("assistant")
    for block in blocks:
        if block["type"] == "thinking":
            require(block.get("signature") == signature(block["thinking"]), "Invalid signature in thinking block.")
            message.thinking += block["thinking"]
        elif block["type"] == "tool_use":
            require(NAME.fullmatch(block["id"]), f"Invalid tool_use id {block['id']!r}.")
            require(NAME.fullmatch(block["name"]), f"Invalid tool name {block['name']!r}.")
            require(isinstance(block["input"], dict), "tool_use input must be an object.")
            message.calls.append(Call(block["name"], json.dumps(block["input"]), block["id"]))
        else:
            message.text += _text(block)
    return message


def _user(blocks):
    messages = []
    for block in blocks:
        if block["type"] == "tool_result":
            inner = _blocks(block.get("content", []))
            images = sum(each["type"] == "image" for each in inner)
            require(not (images and block.get("is_error")), "An error result can hold only text.")
            text = "".join(_text(each) for each in inner if each["type"] == "text")
            messages.append(Message("tool", text, call_id=block["tool_use_id"], images=images))
        elif block["type"] == "image":
            if not messages or messages[-1].role != "user":
                messages.append(Message("user"))
            messages[-1].images += 1
        else:
            messages.append(Message("user", _text(block)))
    return messages


def _start(request, usage):
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": request.model, "content": []}
    return typed("message_start", message={**message, "stop_reason": None, "stop_sequence": None, "usage": usage})


def events(request, answer):
    def deltas(kind, key, text):
        return [{"type": kind, key: piece} for piece in split(text, answer.pieces)]

    blocks = []
    if answer.thinking:
        signed = {"type": "signature_delta", "signature": signature(answer.thinking)}
        start = {"type": "thinking", "thinking": "", "signature": ""}
        blocks.append((start, [*deltas("thinking_delta", "thinking", answer.thinking), signed]))
    if answer.text:
        blocks.append(({"type": "text", "text": ""}, deltas("text_delta", "text", answer.text)))
    for call in answer.calls:
        start = {"type": "tool_use", "id": call.id, "name": call.name, "input": {}}
        blocks.append((start, deltas("input_json_delta", "partial_json", call.arguments)))

    tokens = answer.tokens
    usage = {"input_tokens": tokens.input - tokens.cached, "cache_read_input_tokens": tokens.cached, "output_tokens": 1}
    yield _start(request, usage)
    for index, (start, pieces) in enumerate(blocks):
        yield typed("content_block_start", index=index, content_block=start)
        for delta in pieces:
            yield typed("content_block_delta", index=index, delta=delta)
        yield typed("content_block_stop", index=index)
    stop = "tool_use" if answer.calls and answer.stop == "done" else STOP[answer.stop]
    ending = typed("message_delta", delta={"stop_reason": stop}, usage={"output_tokens": tokens.output})
    ending.is_delta = False
    yield ending
    yield typed("message_stop")


def error(failure):
    kind = failure.code or ERROR_TYPES.get(failure.status, "api_error")
    return {"type": "error", "error": {"type": kind, "message": failure.message}}


def error_events(request, failure):
    yield _start(request, {"input_tokens": 1, "output_tokens": 1})
    yield typed("error", error=error(failure)["error"])
