"""One tool stands for all remote ones, so the prompt is the same however many there are."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, Field
from pydantic_core import from_json

from agents.mcp.models import McpTool
from agents.mcp.services import allowed_tools
from agents.mcp.transport import Transport
from retinue.core.errors import Refusal
from retinue.core.text import storable
from runners.egress.gate import admit
from runners.loop.interface import Call, Effect, Extension, Result, Tool
from runners.loop.untrusted import untrusted

DESCRIPTION = (
    "Tools of the team's outside services. search by `query` (none lists the services), "
    "describe a `tool` for its schema, then call it with `arguments`."
)
FOUND = 15
SUMMARY_LENGTH = 200
CALLING = frozenset({Effect.WRITES, Effect.NETWORK})

_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")


def _as_object(given: object) -> object:
    """Models often send an open-ended object as JSON text."""
    return (from_json(given) if given and isinstance(given, str) else given) or {}


class Arguments(BaseModel):
    action: Literal["search", "describe", "call"]
    query: str = ""
    tool: str = ""
    arguments: Annotated[dict[str, Any], BeforeValidator(_as_object)] = Field(default_factory=dict)


class Gateway(Extension):
    def tools(self) -> Sequence[Tool[Any]]:
        return [
            Tool(
                name="mcp",
                description=DESCRIPTION,
                arguments=Arguments,
                effects=CALLING | {Effect.READS},
                effects_of=lambda arguments: CALLING if arguments.action == "call" else frozenset({Effect.READS}),
                run=self.run,
            )
        ]

    def run(self, call: Call[Arguments]) -> Result:
        arguments = call.arguments
        if arguments.action == "search":
            return self._search(arguments.query)
        server_name, _, name = storable(arguments.tool).strip().partition("/")
        tools = allowed_tools(self.session.team_id).select_related("server")
        tool = tools.filter(server__name=server_name.lower(), name=name).first()
        if tool is None:
            return Result("No such tool is allowed. Give `tool` as server/name, as search lists it.", is_error=True)
        if arguments.action == "describe":
            return Result(untrusted(f"{tool.description}\nArguments: {tool.schema}", source=_source(tool)))
        return self._call(tool, arguments.arguments)

    def _search(self, query: str) -> Result:
        from retinue.core.ranking import ranked

        tools = allowed_tools(self.session.team_id).order_by("server__name", "name")
        rows = list(tools.values_list("server__name", "name", "description"))
        if not rows:
            return Result("No remote tool is allowed. An admin chooses them under Settings, MCP servers.")
        counts = Counter(server for server, _, _ in rows)
        overview = "Services: " + ", ".join(f"{server} ({count} tools)" for server, count in counts.items()) + "."
        texts = [f"{server} {name} {_CAMEL_HUMP.sub(' ', name)} {about[:2000]}" for server, name, about in rows]
        found = [rows[place] for place in ranked(texts, query, limit=FOUND)] if query.strip() else rows[:FOUND]
        if not found:
            return Result(f"No tool matches. Try other words, or a service's name. {overview}")
        lines = (f"{server}/{name}: {' '.join(about.split())[:SUMMARY_LENGTH]}" for server, name, about in found)
        return Result(overview + "\n" + untrusted("\n".join(lines), source="MCP servers"))

    def _call(self, tool: McpTool, arguments: dict[str, Any]) -> Result:
        from agents.mcp import client
        from runners.extensions.mcp.results import result_of

        transport = Transport(partial(admit, self.session))
        try:
            returned = client.call(tool.server, transport, tool.name, arguments, self.session.interrupt)
        except client.ServerSaid as said:
            return Result(untrusted(said.detail, source=_source(tool)), is_error=True)
        except Refusal as refusal:
            return Result(refusal.detail, is_error=True)
        return result_of(self.session, returned, transport, source=_source(tool))


def _source(tool: McpTool) -> str:
    return f"MCP server {tool.server.name}"
