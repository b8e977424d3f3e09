"""Skill sets on this runner's disk. Each is unpacked once, and shared by all the sessions that use it."""

import os
import shutil
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from weakref import WeakValueDictionary

from django.conf import settings

from retinue.core.batching import batches_by_size
from retinue.core.database import release_connection
from retinue.core.git import MIB
from runners.sessions.models import Session
from runners.sessions.states import Status
from skills.archive import Archive
from skills.models import SkillSet
from skills.sets import FrozenSkills
from teams.files import files_read

KEPT_UNUSED_SECONDS = 24 * 60 * 60

_READ_AT_ONCE = 16 * MIB
_locks: WeakValueDictionary[Path, threading.Lock] = WeakValueDictionary()
_locks_guard = threading.Lock()


def unpacked(skills: FrozenSkills) -> Path:
    """The set's folder, with a folder in it for each skill."""
    folder = _root() / str(skills.team_id) / skills.digest
    with _holding(folder):
        if not folder.exists():
            _unpack(skills, folder)
        os.utime(folder)
    return folder


def remove_unused() -> None:
    """Housekeeping: delete the folders of sets that are gone or long unused. A session that needs one remakes it."""
    for folder in {path.with_suffix("") for path in _root().glob("*/*")}:
        with _holding(folder):
            shutil.rmtree(_partial(folder), ignore_errors=True)
            if folder.exists() and not _is_needed(folder):
                # Renamed first, so that a crash leaves no half of a set under its own name.
                shutil.rmtree(folder.rename(_partial(folder)))


def _is_needed(folder: Path) -> bool:
    team_id = int(folder.parent.name)
    skill_set = SkillSet.objects.of(team_id).filter(digest=folder.name).only("is_current").first()
    return skill_set is not None and (
        skill_set.is_current
        or time.time() - folder.stat().st_mtime < KEPT_UNUSED_SECONDS
        or Session.objects.of(team_id).filter(status=Status.RUNNING, snapshot__skill_set=skill_set).exists()
    )


def _unpack(skills: FrozenSkills, folder: Path) -> None:
    partial = _partial(folder)
    with suppress(FileNotFoundError):
        shutil.rmtree(partial)
    for batch in batches_by_size(skills.pins.values(), lambda pin: pin.size, about=_READ_AT_ONCE):
        packed = files_read(team_id=skills.team_id, file_ids=(pin.archive_id for pin in batch))
        release_connection()
        for pin in batch:
            archive = Archive(packed[pin.archive_id])
            for file in map(archive.file, archive.listing):
                target = partial / pin.slug / file.path
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(file.content)
                target.chmod(file.mode)
    # The sandbox may run as another user, whatever this process's umask.
    for made, _, _ in partial.walk():
        made.chmod(0o755)
    partial.rename(folder)


@contextmanager
def _holding(folder: Path) -> Iterator[None]:
    with _locks_guard:
        lock = _locks.setdefault(folder, threading.Lock())
    if not lock.acquire(blocking=False):
        release_connection()
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def _partial(folder: Path) -> Path:
    return folder.with_suffix(".partial")


def _root() -> Path:
    return Path(settings.RETINUE_DATA_DIR) / "skills"
