"""Shows the workspace's changes to a read-only subagent, which cannot run git."""

from functools import partial
from math import ceil
from pathlib import PurePosixPath

from pydantic import BaseModel, Field

from runners.checkpoints.changes import changes_of
from runners.extensions.viewing import row_of
from runners.loop.interface import Call, Effect, Result, SessionView, Tool
from runners.sandbox.layout import WORKSPACE

PAGE_LENGTH = 40_000
_OMITTED = {"binary": "It is binary.\n", "too_large": "Its diff is too large. Read the file.\n"}


class Arguments(BaseModel):
    path: str = Field("", description="Only this file or folder")
    page: int = Field(1, ge=1)


def diff_tool(session: SessionView) -> Tool[Arguments]:
    return Tool(
        name="diff",
        description="Show what has changed in the workspace since the work began, committed or not.",
        arguments=Arguments,
        effects=frozenset({Effect.READS}),
        run=partial(_show, session),
    )


def _show(session: SessionView, call: Call[Arguments]) -> Result:
    session.checkpoint()
    found = changes_of(row_of(session))
    if found.problem:
        return Result(f"The changes cannot be read. {found.problem}", is_error=True)
    place = PurePosixPath(WORKSPACE, call.arguments.path)
    files = [file for file in found.listing.files if PurePosixPath(WORKSPACE, file.path).is_relative_to(place)]
    names = [f"{file.status} {file.path} (+{file.additions} -{file.deletions})\n" for file in files]
    patches = [file.patch or f"{file.path}: {_OMITTED.get(file.omitted or '', '')}" for file in files]
    text, page = "".join([*names, "\n", *patches]), call.arguments.page
    pages = ceil(len(text) / PAGE_LENGTH) if files else 0
    if page > pages:
        return Result(f"The last page is {pages}." if files else "Nothing has changed there.")
    more = f"\n[Page {page} of {pages}. Call again with page={page + 1}, or give a path.]" if page < pages else ""
    return Result(text[(page - 1) * PAGE_LENGTH : page * PAGE_LENGTH] + more)
