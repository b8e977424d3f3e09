from typing import Literal

from pydantic import BaseModel
from pydantic.json_schema import SkipJsonSchema

from agents.extensions.manifest import Manifest

Engine = Literal["", "searxng", "brave"]


class Settings(BaseModel):
    engine: SkipJsonSchema[Engine] = ""
    address: SkipJsonSchema[str] = ""  # SearXNG's


manifest = Manifest(
    name="web-access",
    description="Reads web pages and PDFs, and searches the web once SearXNG or Brave is set up.",
    version="1.0",
    runtime="runners.extensions.web_access.runtime.WebAccess",
    tools=("web_fetch", "web_search"),
    requires=("workspace",),
    settings=Settings,
    settings_page="web-search",
)
