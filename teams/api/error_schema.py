"""Gives every operation of the OpenAPI schema the API's one error shape."""

from typing import Any

_ERROR = {
    "type": "object",
    "required": ["type", "errors"],
    "properties": {
        "type": {"type": "string", "enum": ["validation_error", "client_error", "server_error"]},
        "errors": {
            "type": "array",
            "items": {
                "type": "object",
                "required": ["code", "detail", "attr"],
                "properties": {
                    "code": {"type": "string", "description": "For programs, such as `name_taken`."},
                    "detail": {"type": "string", "description": "For people."},
                    "attr": {"type": "string", "nullable": True, "description": "The field at fault, if one is."},
                },
            },
        },
    },
}
_RESPONSES = {
    "4XX": "Refused: each `code` says why.",
    "5XX": "Not done: 502 another host failed, 503 try again after `Retry-After`.",
}


def add_errors(result: dict[str, Any], **_: Any) -> dict[str, Any]:
    result["components"]["schemas"]["Error"] = _ERROR
    content = {"application/json": {"schema": {"$ref": "#/components/schemas/Error"}}}
    for operations in result["paths"].values():
        for operation in operations.values():
            operation["responses"] |= {
                status: {"description": description, "content": content} for status, description in _RESPONSES.items()
            }
    return result
