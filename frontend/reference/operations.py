"""The OpenAPI schema, flattened into what the reference page shows."""

from dataclasses import dataclass
from functools import cache
from typing import Any

from frontend.reference.examples import Schema, curl
from teams.api.document import openapi_document

TEAM_PATH = "/api/v1/teams/{teamSlug}"


@dataclass(frozen=True)
class Field:
    name: str
    type: str
    description: str
    required: bool
    choices: list[Any]


@dataclass(frozen=True)
class Operation:
    id: str
    group: str
    method: str
    path: str  # below the team's address
    summary: str
    description: str
    parameters: list[Field]
    body: list[Field]
    status: str
    media_type: str
    reply: list[Field]
    errors: list[str]
    curl: str


@cache
def operations() -> list[Operation]:
    return operations_in(openapi_document())


def operations_in(document: Schema) -> list[Operation]:
    reader = _Reader(document.get("components", {}).get("schemas", {}))
    found = [
        reader.operation(path, method, operation)
        for path, methods in document["paths"].items()
        for method, operation in methods.items()
    ]
    return sorted(found, key=lambda operation: (operation.group != "sessions", operation.group))


@dataclass(frozen=True)
class _Reader:
    components: dict[str, Schema]

    def operation(self, path: str, method: str, operation: Schema) -> Operation:
        status = min(operation["responses"])
        replies: dict[str, Schema] = operation["responses"][status].get("content", {})
        media_type = next(iter(replies), "")
        body: Schema = next(iter(operation.get("requestBody", {}).get("content", {}).values()), {})
        short_path = path.removeprefix(TEAM_PATH)
        return Operation(
            id=operation["operationId"],
            group=operation["tags"][0],
            method=method.upper(),
            path=short_path,
            summary=operation.get("summary", ""),
            description=operation.get("description", ""),
            parameters=[
                self.field(f"{each['name']} ({each['in']})", each["schema"] | each, each.get("required", False))
                for each in operation.get("parameters", [])
                if each["in"] != "path"
            ],
            body=self.fields(body.get("schema", {})),
            status=status,
            media_type=media_type,
            reply=self.fields(replies.get(media_type, {}).get("schema", {})),
            errors=sorted(code for code in operation["responses"] if code >= "400"),
            curl=curl(method.upper(), short_path, operation, self.resolve),
        )

    def fields(self, schema: Schema, prefix: str = "") -> list[Field]:
        schema = self.resolve(schema)
        if "items" in schema:
            return self.fields(schema["items"], f"{prefix.removesuffix('.')}[].")
        found = []
        for name, inner in schema.get("properties", {}).items():
            found.append(self.field(prefix + name, inner, name in schema.get("required", ())))
            found += self.fields(inner, f"{prefix}{name}.")
        return found

    def field(self, name: str, schema: Schema, required: bool) -> Field:
        schema = self.resolve(schema)
        kind = schema.get("format") or schema.get("type", "any")
        choices = [choice for choice in schema.get("enum", []) if choice not in (None, "")]
        # drf-spectacular lists an enum's values in its description, and the page shows them already.
        lines = [line for line in schema.get("description", "").splitlines() if not (choices and line.startswith("* "))]
        return Field(
            name=name,
            type=f"{kind} or null" if schema.get("nullable") else kind,
            description="\n".join(lines),
            required=required,
            choices=choices,
        )

    def resolve(self, schema: Schema) -> Schema:
        if "$ref" in schema:
            return self.components[schema["$ref"].rpartition("/")[2]]
        if wrapped := schema.get("allOf") or schema.get("oneOf"):
            return self.resolve(wrapped[0]) | schema
        return schema
