"""Finds a workspace's checks, and runs one on its files or on its starting state."""

from dataclasses import dataclass
from functools import cached_property

from pydantic import BaseModel, TypeAdapter, ValidationError

from retinue.core.database import release_connection
from retinue.core.ids import new_id
from runners.checkpoints.limits import CHECKPOINT_SECONDS
from runners.checkpoints.listing import Listing
from runners.extensions.verify.failures import marks_of
from runners.extensions.verify.scripts.starting import COPY, moved
from runners.extensions.workspace.calling import call_inside
from runners.extensions.workspace.outcomes import explain, output_text
from runners.loop.interface import SessionView
from runners.sandbox import Ending, SandboxError
from runners.sandbox.layout import WORKSPACE

MAX_OUTPUT = 1_000_000
_FINDING = (f"{__package__}.scripts.finding",)
_STARTING = ("runners.checkpoints.script", *_FINDING, f"{__package__}.scripts.starting")
_NOT_FOUND = (126, 127)


@dataclass(frozen=True)
class Check:
    name: str
    command: str
    is_listed: bool = False  # in the repository's settings
    is_missing: bool = False  # its program is not installed

    @property
    def is_syntax(self) -> bool:
        return self.name != self.command


@dataclass(frozen=True)
class Run:
    exit_code: int | None  # None unless it exited by itself
    reason: str
    output: str

    @property
    def gave_verdict(self) -> bool:
        return self.exit_code is not None and self.exit_code not in _NOT_FOUND

    @cached_property
    def marks(self) -> list[str]:
        return [self.reason] if self.exit_code is None else marks_of(self.output)


class _Found(BaseModel):
    syntax: dict[str, str]
    commands: list[str]
    missing: list[str]


def discover(session: SessionView, listing: Listing) -> list[Check]:
    changed = [file.path for file in listing.files if file.status != "deleted"]
    try:
        found = _Found.model_validate_json(_call(session, _FINDING, "discover", changed=changed))
    except ValidationError:
        raise SandboxError("The project's checks could not be listed.") from None
    return [
        *(Check(name, command) for name, command in found.syntax.items()),
        *(Check(each, each) for each in found.commands),
        *(Check(each, each, is_missing=True) for each in found.missing),
    ]


def run(session: SessionView, check: Check, *, seconds: float) -> Run:
    return _run(session, check.command, seconds, WORKSPACE, {})


def run_on_start(session: SessionView, check: Check, *, base: str, seconds: float) -> Run | None:
    """None if the starting state could not be had, as on a full disk."""
    try:
        variables = TypeAdapter(dict[str, str]).validate_json(_call(session, _STARTING, "copy_start", base=base))
        return _run(session, moved(check.command), seconds, str(COPY), variables)
    except SandboxError, ValidationError:
        return None
    finally:
        if not session.interrupt.fired:
            _call(session, _STARTING, "remove")


def _run(session: SessionView, command: str, seconds: float, folder: str, variables: dict[str, str]) -> Run:
    release_connection()
    # Without CI, some test runners watch for changes and never exit. A pipe must not hide a failure.
    settings = [
        f"{name}={value}" for name, value in {"CI": "true", "PYTHONDONTWRITEBYTECODE": "1", **variables}.items()
    ]
    outcome = session.sandbox.run(
        ["env", "-C", folder, *settings, "bash", "-o", "pipefail", "-c", command],
        call_id=new_id(),
        timeout=seconds,
        interrupt=session.interrupt,
        max_output=MAX_OUTPUT,
    )
    reason = explain(outcome, session.sandbox.limits, seconds)
    if outcome.ending in (Ending.STOPPED, Ending.LOST):
        raise SandboxError(reason)
    exit_code = outcome.exit_code if outcome.ending is Ending.EXITED else None
    return Run(exit_code, reason, output_text(outcome).replace(str(COPY), WORKSPACE))


def _call(session: SessionView, modules: tuple[str, ...], function: str, **arguments: object) -> str:
    release_connection()
    outcome = call_inside(
        session, modules, function, arguments, call_id=new_id(), timeout=CHECKPOINT_SECONDS, max_output=MAX_OUTPUT
    )
    if not outcome.succeeded:
        raise SandboxError(output_text(outcome)[-300:] or explain(outcome, session.sandbox.limits, CHECKPOINT_SECONDS))
    return output_text(outcome)
