"""Each team's own bare copies of its repositories, on a runner's disk. No sandbox ever sees one."""

import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

from django.conf import settings
from filelock import FileLock, Timeout

from retinue.core.errors import Unprocessable
from retinue.core.git import MIB, Git, GitFailed, pack_bytes
from retinue.core.github import Remote
from runners.checkpoints import limits

_MAX_PACKS = 50


def _root() -> Path:
    folder: Path = settings.RETINUE_DATA_DIR / "mirrors"
    return folder


def _folder(team_id: int, repository: str) -> Path:
    return _root() / str(team_id) / f"{quote(repository, safe='')}.git"


def size(team_id: int, repository: str) -> int:
    return pack_bytes(_folder(team_id, repository))


def _lock(folder: Path) -> FileLock:
    return FileLock(f"{folder}.lock")


@contextmanager
def opened(team_id: int, repository: str, *, on_tick: Callable[[], object]) -> Iterator[Git]:
    """Hold a mirror. `on_tick` is called all the while that this waits or git runs, and may raise."""
    folder = _folder(team_id, repository)
    _root().mkdir(mode=0o700, exist_ok=True)
    folder.parent.mkdir(exist_ok=True)
    lock = _lock(folder)
    while not lock.is_locked:
        on_tick()
        with suppress(Timeout):
            lock.acquire(timeout=0.2, poll_interval=0.01)
    try:
        git = Git(folder, time.monotonic() + limits.FETCH_SECONDS, settings.RETINUE_REPOSITORY_MB * MIB, on_tick)
        _clear_debris(folder)
        if not (folder / "objects/pack").exists():
            folder.mkdir(exist_ok=True)
            git.run("init", "--bare", "--quiet", "--template=")
        folder.touch()
        yield git
    finally:
        _clear_debris(folder)
        lock.release()


def fetch(remote: Remote, commit: str) -> None:
    """Make sure that the mirror has the commit and its history."""
    git, ref = remote.git, f"refs/fetched/{commit}"
    if (git.folder / ref).exists():
        return
    try:
        remote.fetch([f"{commit}:{ref}"])
    except Unprocessable as refusal:
        if refusal.code != "too_large":
            raise
        shutil.rmtree(git.folder)
        detail = f"{remote.repository} is too large: a repository may have {git.max_disk // MIB:,} MiB, with history."
        raise Unprocessable("too_large", f"{detail} An operator can raise RETINUE_REPOSITORY_MB.") from None
    if len(list(git.folder.glob("objects/pack/*.pack"))) > _MAX_PACKS:
        with suppress(GitFailed):  # many packs are only slower
            Git(git.folder, git.deadline, 2 * git.max_disk, git.on_tick).run(
                "repack", "-adq", "--no-write-bitmap-index"
            )


def packs(git: Git) -> list[Path]:
    return [*git.folder.glob("objects/pack/*.pack"), *git.folder.glob("objects/pack/*.idx")]


def remove_unused() -> None:
    """Housekeeping: a mirror is kept for as long as an idle workspace is."""
    cutoff = time.time() - settings.RETINUE_WORKSPACE_DAYS * 24 * 60 * 60
    for folder in _root().glob("*/*.git"):
        with suppress(Timeout), _lock(folder).acquire(blocking=False):
            if folder.stat().st_mtime < cutoff:
                # Refs first, so that half a mirror never claims to hold a commit.
                shutil.rmtree(folder / "refs", ignore_errors=True)
                shutil.rmtree(folder)


def _clear_debris(folder: Path) -> None:
    """What a git that was killed leaves behind."""
    for pattern in (
        "*.lock",
        "refs/fetched/*.lock",
        "objects/pack/tmp_*",
        "objects/pack/.tmp-*",
        "objects/pack/*.keep",
    ):
        for file in folder.glob(pattern):
            file.unlink(missing_ok=True)
