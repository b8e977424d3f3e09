from typing import Annotated

from pydantic import BaseModel, Field, StringConstraints

DEFAULT_TIMEOUT_SECONDS = 120
MAX_TIMEOUT_SECONDS = 3600
MAX_LINES = 2000

Text = Annotated[str, StringConstraints(min_length=1)]


class Bash(BaseModel):
    command: Text
    timeout: float = Field(DEFAULT_TIMEOUT_SECONDS, gt=0, description=f"Seconds, at most {MAX_TIMEOUT_SECONDS}")


class Read(BaseModel):
    path: Text
    offset: int = Field(1, ge=0, description="First line")
    limit: int = Field(MAX_LINES, ge=1)


class Write(BaseModel):
    path: Text
    content: str


class Edit(BaseModel):
    path: Text
    old_text: Text
    new_text: str
    replace_all: bool = False


class ApplyPatch(BaseModel):
    patch: Text


class Grep(BaseModel):
    pattern: Text
    path: str = "."
    glob: str = ""
    ignore_case: bool = False


class Find(BaseModel):
    pattern: Text
    path: str = "."
