"""Secret keys that the embedded default generates and keeps in its data folder."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from django.conf import settings


def new_key() -> str:
    return secrets.token_urlsafe(48)


def ensure_key_file(path: Path) -> Path:
    """Generate the file once, readable only by this user, also when two processes start together."""
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft, suppress(FileExistsError):
            draft.write(f"{new_key()}\n")
            draft.flush()
            os.fsync(draft.fileno())
            path.hardlink_to(draft.name)
    return path


def master_keys() -> list[str]:
    """The credential keys, newest first. The file is read each time, so that a rotation needs no restart."""
    if settings.RETINUE_MASTER_KEYS:
        return list(settings.RETINUE_MASTER_KEYS)
    return Path(settings.RETINUE_MASTER_KEYS_FILE).read_text().split()
