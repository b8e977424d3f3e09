"""Gemini's streamGenerateContent."""

import base64
import json
import re

from tests.servers.steps import Call
from tests.servers.wires.common import Event, Message, Tool, require, split

NAME = re.compile(r"[a-zA-Z_][a-zA-Z0-9_.:-]{0,127}")
SIGNATURE = base64.b64encode(b"signed").decode()
FOREIGN_SIGNATURE = base64.b64encode(b"skip_thought_signature_validator").decode()
FINISH = {"done": "STOP", "length": "MAX_TOKENS", "refused": "SAFETY", "malformed": "MALFORMED_FUNCTION_CALL"}
STATUSES = {
    400: "INVALID_ARGUMENT",
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    429: "RESOURCE_EXHAUSTED",
    503: "UNAVAILABLE",
}


def parse(request):
    body = request.body
    found = re.search(r"/v1beta/models/([^:]+):streamGenerateContent", request.path)
    require(found, f"No such path: {request.path}", status=404)
    require(body.get("contents"), "contents is not specified.")
    request.model = found[1]
    request.system = "".join(part["text"] for part in body.get("systemInstruction", {}).get("parts", []))
    request.may_call_tools = body.get("toolConfig", {}).get("functionCallingConfig", {}).get("mode") != "NONE"
    request.max_output_tokens = body.get("generationConfig", {}).get("maxOutputTokens")
    for tool in body.get("tools", []):
        for function in tool["functionDeclarations"]:
            require(NAME.fullmatch(function["name"]), f"Invalid function name {function['name']!r}.")
            schema = function.get("parametersJsonSchema") or function.get("parameters_json_schema")
            request.tools.append(Tool(function["name"], function.get("description", ""), schema))
    waiting, previous_role = 0, None
    for content in body["contents"]:
        parts = content.get("parts")
        require(parts, "contents.parts must not be empty.")
        answered = sum("functionResponse" in part for part in parts)
        require(answered == waiting, f"{waiting} function calls got {answered} responses.")
        waiting = sum("functionCall" in part for part in parts)
        require(not waiting or previous_role == "user", "A function call must follow a user turn.")
        request.messages += [_model(request, parts)] if content["role"] == "model" else _user(parts)
        previous_role = content["role"]
    require(not waiting, "The last function calls have no responses.")


def _model(request, parts):
    message = Message("assistant")
    for part in parts:
        if call := part.get("functionCall"):
            if not message.calls and not request.model.startswith("gemini-2"):
                signed = part.get("thoughtSignature") in (SIGNATURE, FOREIGN_SIGNATURE)
                require(signed, "Function call is missing a thought_signature.")
            message.calls.append(Call(call["name"], json.dumps(call.get("args", {})), call.get("id")))
        elif part.get("thought"):
            message.thinking += part.get("text", "")
        else:
            message.text += part.get("text", "")
    return message


def _user(parts):
    messages = []
    for part in parts:
        if result := part.get("functionResponse"):
            text = "".join(map(str, result["response"].values()))
            messages.append(Message("tool", text, call_id=result.get("id"), images=len(result.get("parts", []))))
        elif "inlineData" in part:
            if not messages or messages[-1].role != "user":
                messages.append(Message("user"))
            messages[-1].images += 1
        else:
            require(part["text"], "A text part must not be empty.")
            messages.append(Message("user", part["text"]))
    return messages


def events(request, answer):
    def chunk(parts, **fields):
        candidate = {"content": {"role": "model", "parts": parts}, "index": 0, **fields}
        return {"candidates": [candidate], "modelVersion": request.model, "responseId": "response-1"}

    parts = [{"text": piece, "thought": True} for piece in split(answer.thinking, answer.pieces)]
    parts += [{"text": piece} for piece in split(answer.text, answer.pieces)]
    for index, call in enumerate(answer.calls):
        signature = {} if index else {"thoughtSignature": SIGNATURE}
        parts.append({"functionCall": {"name": call.name, "args": call.input}, **signature})
    for part in parts:
        yield Event(chunk([part]), is_delta=True)
    usage = {
        "promptTokenCount": answer.tokens.input,
        "candidatesTokenCount": answer.tokens.output,
        "cachedContentTokenCount": answer.tokens.cached,
        "totalTokenCount": answer.tokens.input + answer.tokens.output,
    }
    yield Event({**chunk([{"text": ""}], finishReason=FINISH[answer.stop]), "usageMetadata": usage})


def error(failure):
    status = failure.code or STATUSES.get(failure.status, "INTERNAL" if failure.status >= 500 else None)
    body = {"code": failure.status, "message": failure.message, "status": status}
    if failure.retry_after is not None:
        retry = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": f"{failure.retry_after}s"}
        body["details"] = [retry]
    return {"error": body}


def error_events(request, failure):
    yield Event(error(failure))
