"""How extensions keep text in the sandbox for the agent."""

import io
import tarfile
from collections.abc import Iterable
from hashlib import sha256

from runners.extensions.workspace import shell
from runners.loop.interface import SessionView

FOLDER = "/tmp/output"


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
    return shell.output(session, f"mkdir -p {FOLDER} && tar -xm -C {FOLDER}", stdin=archive.getvalue()) is not None
