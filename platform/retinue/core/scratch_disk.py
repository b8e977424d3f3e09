"""Caps the disk that one team's scratch repositories take together, in each process."""

import threading
from pathlib import Path

from django.conf import settings

from retinue.core.errors import Conflict

_lock = threading.Lock()
# The team and bytes of each repository that holds any, in the order in which they began to.
_held: dict[Path, tuple[int, int]] = {}


def claim(team_id: int, folder: Path, size: int) -> None:
    """Refuse a repository that does not fit beside the team's earlier ones. The first always goes on."""
    if not size:
        return
    earlier = 0
    with _lock:
        _held[folder] = team_id, size
        for other, (owner, held) in _held.items():
            if other == folder:
                break
            earlier += held if owner == team_id else 0
    if earlier and earlier + size > settings.RETINUE_REPOSITORY_MB << 20:
        detail = "The team's other scans, downloads and publishing take all of its temporary disk. Try again shortly."
        raise Conflict("scratch_full", detail)


def release(folder: Path) -> None:
    with _lock:
        _held.pop(folder, None)
