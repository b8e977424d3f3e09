from collections.abc import Sequence
from typing import Any, Literal

from pydantic import BaseModel

from retinue.core.ids import new_id
from runners.extensions.workspace.calling import SEARCH, as_result, call_inside
from runners.loop.interface import Call, Effect, Extension, Result, Tool
from runners.sandbox.layout import PACKAGES

DESCRIPTION = (
    "Search parsed code: the outline of the file at `path`, or the definition or references of `name` below it."
)


class Arguments(BaseModel):
    action: Literal["outline", "definition", "references"]
    name: str = ""
    path: str = "."


class CodeSearch(Extension):
    def tools(self) -> Sequence[Tool[Any]]:
        effects = frozenset({Effect.READS})
        return [Tool(name="symbols", description=DESCRIPTION, arguments=Arguments, effects=effects, run=self._search)]

    def _search(self, call: Call[Arguments]) -> Result:
        values = call.arguments.model_dump() | {"path": call.arguments.path or ".", "packages": PACKAGES}
        outcome = call_inside(self.session, [SEARCH, f"{__package__}.script"], "symbols", values, call_id=new_id())
        return as_result(self.session, outcome)
