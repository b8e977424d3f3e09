"""Runs an extension's own small scripts in the sandbox."""

from retinue.core.database import release_connection
from retinue.core.ids import new_id
from runners.extensions.workspace.outcomes import output_text
from runners.loop.interface import SessionView
from runners.sandbox import Outcome, SandboxError


def run(
    session: SessionView, script: str, *arguments: str, stdin: bytes = b"", most: int = 4000, seconds: float = 20
) -> Outcome:
    release_connection()
    argv = ["bash", "-c", script, "bash", *arguments]
    return session.sandbox.run(
        argv, call_id=new_id(), stdin=stdin, timeout=seconds, interrupt=session.interrupt, max_output=most
    )


def output(session: SessionView, script: str, *arguments: str, stdin: bytes = b"", most: int = 4000) -> str | None:
    """None if it did not succeed."""
    try:
        outcome = run(session, script, *arguments, stdin=stdin, most=most)
    except SandboxError:
        return None
    return output_text(outcome) if outcome.succeeded else None
