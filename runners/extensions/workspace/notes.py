"""How extensions keep text in the sandbox for the agent, and ask the sandbox small questions of their own."""

import io
import tarfile
from collections.abc import Iterable
from hashlib import sha256

from retinue.core.database import release_connection
from retinue.core.ids import new_id
from runners.extensions.workspace.outcomes import output_text
from runners.loop.interface import SessionView
from runners.sandbox import SandboxError

FOLDER = "/tmp/output"
SECONDS = 20


def path_of(text: str) -> str:
    return f"{FOLDER}/{sha256(text.encode()).hexdigest()[:12]}.txt"


def save(session: SessionView, texts: Iterable[str]) -> bool:
    """Write each text to its `path_of`, in one call. Says whether that worked."""
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for text in texts:
            data, entry = text.encode(), tarfile.TarInfo(path_of(text).rpartition("/")[2])
            entry.size = len(data)
            tar.addfile(entry, io.BytesIO(data))
    return shell(session, f"mkdir -p {FOLDER} && tar -xm -C {FOLDER}", stdin=archive.getvalue()) is not None


def shell(session: SessionView, script: str, *arguments: str, stdin: bytes = b"", most: int = 4000) -> str | None:
    """A script's output, or None if it did not succeed."""
    release_connection()
    argv = ["bash", "-c", script, "bash", *arguments]
    try:
        outcome = session.sandbox.run(
            argv, call_id=new_id(), stdin=stdin, timeout=SECONDS, interrupt=session.interrupt, max_output=most
        )
    except SandboxError:
        return None
    return output_text(outcome) if outcome.succeeded else None
