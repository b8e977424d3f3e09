from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath
from typing import Any

from runners.extensions.documents.scripts.kinds import SUFFIXES
from runners.extensions.workspace.programs import Program
from runners.loop.interface import Call, Extension, Result, Tool, Wait
from runners.loop.untrusted import untrusted

CONVERSION_SECONDS = 300
CONVERTERS = tuple(
    f"{__package__}.scripts.{name}"
    for name in ("converting", "faithful", "kinds", "marked", "notebooks", "pdf", "sheets")
)
_READER = Program([f"{__package__}.scripts.reading", *CONVERTERS, "runners.sessions.images"], CONVERSION_SECONDS)


class Documents(Extension):
    def adapt_tool(self, tool: Tool[Any]) -> Tool[Any]:
        if tool.name != "read":
            return tool
        also = f"Also PDF, Office, EPUB, notebooks{' and images' if self.settings.images else ''}."
        return replace(tool, description=f"{tool.description} {also}", run=partial(self._read, tool))

    def _read(self, plain: Tool[Any], call: Call[Any]) -> Result | Wait:
        as_text, path = plain.run(call), call.arguments.path
        if isinstance(as_text, Wait):
            return as_text
        is_named = PurePosixPath(path).suffix.lower() in SUFFIXES
        if not (is_named or as_text.is_error):
            return as_text
        reply = _READER.call(self.session, "prepare", path=path, **self.settings.model_dump())
        if reply.problem:
            return Result(f"{path} cannot be read. {reply.problem}", is_error=True)
        if reply.images:
            return Result(untrusted(reply.note, source=path), images=reply.images)
        if not reply.path:
            return replace(as_text, text=f"[{reply.note}]\n{as_text.text}") if reply.note else as_text
        lines = plain.run(replace(call, arguments=call.arguments.model_copy(update={"path": reply.path})))
        if isinstance(lines, Wait) or lines.is_error:
            return lines
        heading = f"[Converted to Markdown, kept in {reply.path} for grep. Editing that changes no document.]"
        return Result(f"{heading}\n{untrusted(lines.text.rstrip(), source=path)}")
