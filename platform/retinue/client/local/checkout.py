"""A person's git checkout."""

import os
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from urllib.parse import quote

from retinue.client.errors import ClientError

_MOST_COMPLAINTS = 5
# The person's other settings stay in force, so that their ignore files and filters do.
_SETTINGS = (
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=false",
    "core.splitIndex=false",
    "core.sparseCheckout=false",
    "core.ignoreStat=false",
    "core.quotePath=false",
    "core.autocrlf=false",
    "core.safecrlf=false",
    "core.protectHFS=true",
    "core.protectNTFS=true",
    "apply.whitespace=nowarn",
    "apply.ignoreWhitespace=no",
)


class GitFailed(ClientError):
    pass


class NoCheckout(ClientError):
    pass


@dataclass(frozen=True)
class Checkout:
    top: Path
    git_folder: Path
    shared_git_folder: Path  # differs in a linked worktree
    settings: tuple[str, ...]

    @classmethod
    def around(cls, folder: Path) -> Self:
        wanted = ("--show-object-format", "--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir")
        try:
            object_format, *places = _git(folder, "rev-parse", *wanted).splitlines()
        except GitFailed as failure:
            raise NoCheckout(f"{folder} is not in a git checkout. Git says: {failure}") from None
        if object_format != b"sha1":
            raise ClientError("This repository names its objects by SHA-256, and sessions take only SHA-1.")
        top, git_folder, shared = (Path(os.fsdecode(place)).resolve() for place in places)
        # With autocrlf off, files travel byte for byte. Those that .gitattributes converts must still come back CRLF.
        wants_crlf = _git(top, "config", "--type=bool-or-str", "--default=false", "core.autocrlf").strip() == b"true"
        return cls(top, git_folder, shared, (*_SETTINGS, *["core.eol=crlf"] * wants_crlf))

    @property
    def records(self) -> Path:
        return self.git_folder / "retinue"

    def folder_of(self, session_id: str) -> Path:
        return self.records / f"session-{quote(session_id, safe='')}"

    def git(self, *arguments: str, stdin: bytes = b"", variables: Mapping[str, str] = {}) -> bytes:
        options = (word for setting in self.settings for word in ("-c", setting))
        return _git(self.top, *options, *arguments, stdin=stdin, variables=variables)


def names_in(listing: bytes) -> list[str]:
    """The fields of git's `-z` output."""
    return [os.fsdecode(name) for name in listing.split(b"\0")[:-1]]


def _git(folder: Path, *arguments: str, stdin: bytes = b"", variables: Mapping[str, str] = {}) -> bytes:
    command = ["git", "-C", str(folder), *arguments]
    try:
        done = subprocess.run(command, input=stdin, capture_output=True, env={**os.environ, **variables})
    except FileNotFoundError:
        raise NoCheckout("Working with a checkout needs git. Install it first.") from None
    if done.returncode:
        lines = done.stderr.decode(errors="replace").splitlines()
        complaints = [line.partition(": ")[2] for line in lines if line.startswith(("error: ", "fatal: "))] or lines
        raise GitFailed("; ".join(complaints[:_MOST_COMPLAINTS]).rstrip(".") + ".")
    return done.stdout
