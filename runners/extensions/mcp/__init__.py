from pydantic import BaseModel
from pydantic.json_schema import SkipJsonSchema

from agents.extensions.manifest import Manifest

NO_SERVER = "This team has no active MCP server. An admin can add one under Settings, MCP servers."


class Settings(BaseModel):
    has_active_server: SkipJsonSchema[bool] = False  # kept by agents.mcp.services


manifest = Manifest(
    name="mcp",
    description="Finds and calls the allowed tools of the team's remote MCP servers.",
    version="1.0",
    runtime="runners.extensions.mcp.runtime.Gateway",
    tools=("mcp",),
    settings=Settings,
    settings_page="mcp-servers",
    unavailable=lambda circumstances: None if circumstances.settings.has_active_server else NO_SERVER,
)
