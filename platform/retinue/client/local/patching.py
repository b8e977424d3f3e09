"""Applies a session's patch to the working tree, wholly or not at all.

The patch is the sandbox's text, so it only ever builds a tree in the store. What reaches the files is git's own diff of
two trees, in which git allows no `..`, no `.git` and no path through a link.
"""

import os
import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from retinue.client.errors import ClientError
from retinue.client.local.checkout import Checkout, GitFailed, names_in
from retinue.client.local.store import Record, Store

_STATUSES = {"A": "added", "D": "deleted"}


def apply_patch(store: Store, patch: bytes, *, everything: bool) -> dict[str, str]:
    """Return the status of each path that changed."""
    with FileLock(store.checkout.records / "lock"):
        record = None if everything else store.load()
        try:
            if record is None:
                # The session began elsewhere, so the files as they stand take the place of its base.
                tree = store.snapshot()
                record = Record(base=tree, applied=tree)
            wanted = store.patched(record.base, patch)
            files = _move(store, record.applied, wanted)
        except GitFailed as failure:
            raise ClientError(f"Nothing was changed, because the patch does not apply cleanly: {failure}") from None
        if files:
            store.save(Record(base=record.base, applied=wanted))
    return files


def _move(store: Store, before: str, after: str) -> dict[str, str]:
    if before == after:
        return {}
    diff = ("diff-tree", "-r", "--no-ext-diff", "--no-textconv", before, after)
    fields = names_in(store.git(*diff, "--name-status", "-z"))
    files = {path: _STATUSES.get(letter, "modified") for letter, path in zip(fields[::2], fields[1::2], strict=True)}
    _require_outside_git(store.checkout, files)
    step = store.git(*diff, "--patch", "--binary", "--find-renames")
    store.git("apply", "--check", stdin=step)
    with _undone_on_failure(store, files):
        store.git("apply", stdin=step)
    return files


def _require_outside_git(checkout: Checkout, names: Collection[str]) -> None:
    """Git guards the name `.git`, but a git folder can lie in the checkout under any other."""
    if not checkout.shared_git_folder.is_relative_to(checkout.top):
        return
    guarded = f"{checkout.shared_git_folder.relative_to(checkout.top).as_posix()}/".casefold()
    for name in names:
        if f"{name}/".casefold().startswith(guarded):
            raise GitFailed(f"{name} is in git's own folder.")


@contextmanager
def _undone_on_failure(store: Store, names: Collection[str]) -> Iterator[None]:
    """Git removes the old files before it writes the new, and stops halfway if a folder is in the way."""
    paths = [store.checkout.top / name for name in names]
    new_folders = {folder for path in paths for folder in path.parents if not folder.is_dir() or folder.is_symlink()}
    spare = Path(tempfile.mkdtemp(prefix="before-", dir=store.folder))
    copies = {path: spare / str(number) for number, path in enumerate(paths) if _is_own_file(path)}
    for path, copy in copies.items():
        shutil.copy2(path, copy, follow_symlinks=False)
    try:
        yield
    except GitFailed:
        for path in filter(_is_own_file, paths):
            with suppress(PermissionError):  # git could not change it either
                path.unlink()
        for folder in sorted(new_folders, reverse=True):
            with suppress(OSError):
                folder.rmdir()
        for path, copy in copies.items():
            if not os.path.lexists(path):
                path.parent.mkdir(parents=True, exist_ok=True)
                shutil.move(copy, path)
        shutil.rmtree(spare)  # not in a `finally`: if undoing fails, these are the only copies
        raise
    shutil.rmtree(spare)


def _is_own_file(path: Path) -> bool:
    """A file or a link, and not one that is reached through a link."""
    return path.parent.resolve() == path.parent and (path.is_symlink() or path.is_file())
