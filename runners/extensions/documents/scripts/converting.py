"""Turns a document into Markdown, once for each content."""

import hashlib
import os
from importlib import import_module
from pathlib import Path

from runners.extensions.documents.scripts.kinds import DAMAGED

CACHE = Path("/tmp/documents")
# Each is imported only when needed, since some of their libraries take a second to load.
_CONVERTERS = {
    "pdf": "pdf",
    "docx": "marked",
    "pptx": "marked",
    "epub": "marked",
    "xlsx": "sheets",
    "xls": "sheets",
    "ipynb": "notebooks",
}


def converted(file: Path, kind: str) -> Path:
    with file.open("rb") as stream:
        cached = CACHE / f"{hashlib.file_digest(stream, 'sha256').hexdigest()[:20]}.md"
    if cached.exists():
        return cached
    converter = import_module(f"{__package__}.{_CONVERTERS[kind]}")
    try:
        markdown = converter.convert(file, kind)
    except MemoryError:
        raise SystemExit("Converting it takes more memory than the sandbox has.") from None
    except Exception as error:  # each parser has errors of its own
        raise SystemExit(f"{DAMAGED} ({type(error).__name__}: {str(error)[:200]}).") from None
    if not markdown.strip():
        raise SystemExit("It holds no text.")
    save(cached, markdown.strip() + "\n")
    return cached


def save(file: Path, text: str) -> None:
    """In one step, since another call may be reading it."""
    file.parent.mkdir(exist_ok=True)
    draft = file.with_suffix(f".{os.getpid()}")
    draft.write_text(text, "utf-8", errors="replace")
    draft.replace(file)
