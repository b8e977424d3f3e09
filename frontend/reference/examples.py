"""A curl command for an operation of the OpenAPI schema, with capitals where the reader's values go."""

import json
import re
import shlex
from collections.abc import Callable
from typing import Any

Schema = dict[str, Any]
Resolve = Callable[[Schema], Schema]

# Optional in the schema, yet an example without them would do nothing, or too much.
_ALWAYS_SHOWN = ("prompt", "approve", "dry_run")


def curl(method: str, path: str, operation: Schema, resolve: Resolve) -> str:
    streams = any("text/event-stream" in reply.get("content", {}) for reply in operation["responses"].values())
    flags = "-N " if streams else "" if method == "GET" else f"-X {method} "
    address = re.sub(r"\{(\w+)\}", lambda name: "$" + re.sub("(?=[A-Z])", "_", name[1]).upper(), path)
    needed = [
        each["name"] for each in operation.get("parameters", []) if each["in"] == "query" and each.get("required")
    ]
    if needed:
        address += "?" + "&".join(f"{name}={name.upper()}" for name in needed)
    lines = [f'curl {flags}"$API{address}"', '-H "Authorization: Bearer $RETINUE_API_KEY"']
    bodies = operation.get("requestBody", {}).get("content", {})
    if body := bodies.get("application/json"):
        lines.append(f"--json {shlex.quote(json.dumps(_value('', body['schema'], resolve)))}")
    elif body := bodies.get("multipart/form-data"):
        for name, schema in _shown(resolve(body["schema"])).items():
            # A file is the only thing in a form that has a format.
            lines.append(f"-F {name}={'@' if 'format' in schema else ''}{name.upper()}")
    return " \\\n  ".join(lines)


def _value(name: str, schema: Schema, resolve: Resolve) -> Any:
    schema = resolve(schema)
    if "properties" in schema:
        return {field: _value(field, inner, resolve) for field, inner in _shown(schema).items()}
    if "items" in schema:
        return [_value(name, schema["items"], resolve)]
    if "enum" in schema:
        return schema["enum"][0]
    return {"boolean": True, "integer": 1}.get(schema.get("type", ""), name.upper())


def _shown(schema: Schema) -> dict[str, Schema]:
    fields = schema["properties"]
    names = [name for name in fields if name in (*schema.get("required", ()), *_ALWAYS_SHOWN)] or list(fields)[:1]
    return {name: fields[name] for name in names}
