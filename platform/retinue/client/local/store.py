"""What a checkout remembers of one session.

Git runs with an index and an object folder of the store's own, and borrows the repository's objects. So the person's
index, objects, branches and stash stay as they are, and the store holds only what was never committed.
"""

import os
from pathlib import Path

from pydantic import BaseModel

from retinue.client.errors import ClientError
from retinue.client.local.checkout import Checkout, names_in

MIB = 1 << 20
MAX_BUNDLE_BYTES = 200 * MIB
# Checked before any file is read, so that a forgotten data set is refused at once.
MAX_UNTRACKED_BYTES = 1024 * MIB

_AUTHOR = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "Retinue"), ("EMAIL", "retinue@localhost"))
}


class Record(BaseModel, frozen=True):
    """Two git trees."""

    base: str  # what the session's patch starts from
    applied: str  # the base, with the patch as it was when last applied


class Store:
    def __init__(self, checkout: Checkout, folder: Path) -> None:
        self.checkout = checkout
        self.folder = folder
        self._record = folder / "record.json"
        (folder / "objects/info").mkdir(parents=True, exist_ok=True)
        (folder / "objects/info/alternates").write_bytes(os.fsencode(checkout.shared_git_folder / "objects"))

    def git(self, *arguments: str, stdin: bytes = b"") -> bytes:
        own = {"GIT_INDEX_FILE": str(self.folder / "index"), "GIT_OBJECT_DIRECTORY": str(self.folder / "objects")}
        return self.checkout.git(*arguments, stdin=stdin, variables=own | _AUTHOR)

    def load(self) -> Record | None:
        return Record.model_validate_json(self._record.read_bytes()) if self._record.exists() else None

    def save(self, record: Record) -> None:
        draft = self._record.with_suffix(".new")
        draft.write_text(record.model_dump_json())
        draft.replace(self._record)

    def snapshot(self) -> str:
        """The tree of the files as they stand, without those that git ignores."""
        untracked = names_in(self.checkout.git("ls-files", "--others", "--exclude-standard", "-z"))
        files = [name for name in untracked if not name.endswith("/")]  # the others are repositories of their own
        sizes = {name: (self.checkout.top / name).lstat().st_size for name in files}
        if sum(sizes.values()) > MAX_UNTRACKED_BYTES:
            raise ClientError(
                f"The untracked files are over {MAX_UNTRACKED_BYTES // MIB:,} MiB, and the largest is "
                f"{max(files, key=sizes.__getitem__)}. Add what the agent does not need to .gitignore."
            )
        self.git("read-tree", "--empty")
        # Entries without their flags and times, so that git reads every file rather than assume it unchanged.
        self.git("update-index", "-z", "--index-info", stdin=self.checkout.git("ls-files", "--stage", "-z"))
        self.git("add", "--update")
        listed = b"".join(os.fsencode(name) + b"\0" for name in files)
        self.git("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=listed)
        return self._take_tree()

    def patched(self, tree: str, patch: bytes) -> str:
        if not patch:
            return tree
        self.git("read-tree", tree)
        self.git("apply", "--cached", stdin=patch)
        return self._take_tree()

    def bundle(self, tree: str) -> bytes:
        """One commit with no history. `git bundle` would need a branch to name it."""
        commit = self.git("commit-tree", "--no-gpg-sign", "-m", "The working tree as it was uploaded", tree)
        pack = self.git("pack-objects", "--revs", "--stdout", "--quiet", stdin=commit)
        bundle = b"# v2 git bundle\n%s HEAD\n\n%s" % (commit.strip(), pack)
        if len(bundle) > MAX_BUNDLE_BYTES:
            raise ClientError(
                f"The working tree is {len(bundle) // MIB:,} MiB compressed, and the limit is "
                f"{MAX_BUNDLE_BYTES // MIB} MiB. Ignore large files, or start from the repository."
            )
        return bundle

    def _take_tree(self) -> str:
        tree = self.git("write-tree").decode().strip()
        (self.folder / "index").unlink(missing_ok=True)
        return tree
