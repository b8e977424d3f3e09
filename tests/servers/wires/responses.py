"""OpenAI Responses."""

from tests.servers.steps import Call
from tests.servers.wires import chat
from tests.servers.wires.common import NAME, Message, Tool, require, require_paired, split, typed

error = chat.error


def parse(request):
    body = request.body
    require(body.get("stream") is True, "This server only streams.")
    require(body.get("input"), "input must not be empty.")
    require(body.get("max_output_tokens", 16) >= 16, "max_output_tokens must be at least 16.")
    request.model = body["model"]
    request.system = body.get("instructions") or ""
    request.may_call_tools = body.get("tool_choice") != "none"
    request.max_output_tokens = body.get("max_output_tokens")
    for tool in body.get("tools", []):
        require(NAME.fullmatch(tool["name"]), f"Invalid tool name {tool['name']!r}.")
        request.tools.append(Tool(tool["name"], tool.get("description", ""), tool["parameters"]))
    items = body["input"]
    for item, following in zip(items, [*items[1:], {}], strict=True):
        require(len(item.get("id") or "") <= 64, "An item id is longer than 64 characters.")
        if item.get("type") == "reasoning":
            require(_is_output(following), "A reasoning item lacks the item that followed it.")
            if body.get("store") is False:
                require(item.get("encrypted_content"), f"Item {item.get('id')} not found.", status=404)
        _add(request, item)
    require_paired(request.messages)


def _is_output(item):
    return item.get("type") in ("reasoning", "function_call") or item.get("role") == "assistant"


def _content(content):
    blocks = content if isinstance(content, list) else [{"text": content}]
    return "".join(b.get("text", "") for b in blocks), sum(b.get("type") == "input_image" for b in blocks)


def _add(request, item):
    messages = request.messages
    if item.get("type") == "function_call_output":
        require(item.get("output") is not None, "Missing required parameter: output.")
        text, images = _content(item["output"])
        messages.append(Message("tool", text, call_id=item["call_id"], images=images))
    elif item.get("role") in ("system", "developer"):
        request.system += _content(item["content"])[0]
    elif item.get("role") == "user":
        text, images = _content(item["content"])
        messages.append(Message("user", text, images=images))
    else:
        require(_is_output(item), f"Unknown item {item}.")
        if not messages or messages[-1].role != "assistant":
            messages.append(Message("assistant"))
        if item.get("type") == "function_call":
            require(item.get("id", "fc").startswith("fc"), "A call's item id must begin with 'fc'.")
            require(0 < len(item["call_id"]) <= 64, f"Invalid call id {item['call_id']!r}.")
            require(NAME.fullmatch(item["name"]), f"Invalid tool name {item['name']!r}.")
            messages[-1].calls.append(Call(item["name"], item["arguments"], item["call_id"]))
        elif item.get("type") == "reasoning":
            messages[-1].thinking += _content(item["summary"])[0]
        else:
            messages[-1].text += _content(item["content"])[0]


def _response(request, status, **fields):
    head = {"id": "resp_1", "object": "response", "created_at": 1, "model": request.model, "status": status}
    return {**head, "output": [], "parallel_tool_calls": True, "tool_choice": "auto", "tools": [], **fields}


def events(request, answer):
    for number, event in enumerate(_events(request, answer)):
        event.data["sequence_number"] = number
        yield event


def _events(request, answer):
    output = []

    def item(start, end, delta_type, text, before=None, **place):
        place |= {"output_index": len(output), "item_id": start["id"]}
        yield typed("response.output_item.added", output_index=len(output), item=start)
        if before:
            yield typed(before[0], part=before[1], **place)
        for piece in split(text, answer.pieces):
            yield typed(f"response.{delta_type}.delta", delta=piece, **place)
        yield typed("response.output_item.done", output_index=len(output), item=start | end)
        output.append(start | end)

    yield typed("response.created", response=_response(request, "in_progress"))
    if answer.thinking:
        start = {"type": "reasoning", "id": f"rs_{request.turn}", "summary": []}
        end = {"summary": [{"type": "summary_text", "text": answer.thinking}]}
        if "reasoning.encrypted_content" in request.body.get("include", []):
            end["encrypted_content"] = f"sealed-{request.turn}"
        before = ("response.reasoning_summary_part.added", {"type": "summary_text", "text": ""})
        yield from item(start, end, "reasoning_summary_text", answer.thinking, before, summary_index=0)
    if answer.text:
        start = {"type": "message", "id": f"msg_{request.turn}", "role": "assistant", "content": []}
        part = {"type": "output_text", "text": "", "annotations": []}
        end = {"status": "completed", "content": [part | {"text": answer.text}]}
        before = ("response.content_part.added", part)
        yield from item(start | {"status": "in_progress"}, end, "output_text", answer.text, before, content_index=0)
    for call in answer.calls:
        start = {"type": "function_call", "id": f"fc_{request.turn}_{len(output)}", "call_id": call.id}
        start |= {"name": call.name, "arguments": ""}
        yield from item(start, {"arguments": call.arguments}, "function_call_arguments", call.arguments)
    usage = {
        "input_tokens": answer.tokens.input,
        "output_tokens": answer.tokens.output,
        "total_tokens": answer.tokens.input + answer.tokens.output,
        "input_tokens_details": {"cached_tokens": answer.tokens.cached},
        "output_tokens_details": {"reasoning_tokens": 0},
    }
    reason = {"length": "max_output_tokens", "refused": "content_filter"}.get(answer.stop)
    status = "incomplete" if reason else "completed"
    details = {"reason": reason} if reason else None
    ended = _response(request, status, output=output, usage=usage, incomplete_details=details)
    yield typed(f"response.{status}", response=ended)


def error_events(request, failure):
    yield typed("response.created", response=_response(request, "in_progress"), sequence_number=0)
    failed = _response(request, "failed", error={"code": failure.code or "server_error", "message": failure.message})
    yield typed("response.failed", response=failed, sequence_number=1)
