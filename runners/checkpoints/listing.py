"""What a checkpoint changes, file by file. It is written inside the sandbox, so it is validated like any input."""

from typing import Annotated, Literal

from pydantic import Field

from retinue.core.schema import Frozen

Count = Annotated[int, Field(ge=0, lt=2**31)]


class FileChange(Frozen):
    path: str
    old_path: str | None = None
    status: Literal["added", "modified", "deleted", "renamed"]
    additions: Count
    deletions: Count
    patch: str | None
    omitted: Literal["binary", "too_large"] | None = None  # why there is no patch


class Listing(Frozen):
    files: tuple[FileChange, ...] = ()
    # These three count every changed file, even past the end of `files`.
    file_count: Count = 0
    additions: Count = 0
    deletions: Count = 0
    unsaved: tuple[str, ...] = ()  # files too large for a checkpoint
