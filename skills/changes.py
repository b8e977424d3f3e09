"""What differs between two versions of a skill's folder."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from retinue.core.git import MIB, GitTimedOut, scratch_repository
from retinue.core.text import storable
from skills import limits
from skills.archive import Archive, File
from skills.source.metadata import SKILL_FILE

_COMPARED_BYTES = 4 * MIB


class ChangeStatus(StrEnum):
    ADDED = "added"
    MODIFIED = "modified"
    REMOVED = "removed"


@dataclass
class Change:
    path: str  # within the skill's folder
    status: ChangeStatus
    patch: str = ""
    note: str = ""  # what the patch does not show


def changes_between(old: Archive, new: Archive) -> list[Change]:
    """The instructions come first, so they are always compared."""
    changes = []
    compared: list[tuple[Change, bytes, bytes]] = []
    room = _COMPARED_BYTES
    for path in sorted(old.listing.keys() | new.listing.keys(), key=lambda path: (path != SKILL_FILE, path)):
        before, after = (each.file(path) if path in each.listing else File(path, False, b"") for each in (old, new))
        if path not in old.listing:
            change = Change(path, ChangeStatus.ADDED)
        elif path not in new.listing:
            change = Change(path, ChangeStatus.REMOVED)
        elif before != after:
            change = Change(path, ChangeStatus.MODIFIED)
        else:
            continue
        changes.append(change)
        notes = []
        if before.executable != after.executable and path in new.listing:
            notes.append("It is now executable." if after.executable else "It is no longer executable.")
        size = len(before.content) + len(after.content)
        if before.content == after.content:
            pass
        elif path != SKILL_FILE and None in (before.text, after.text):
            notes.append("It is a binary file, so there are no lines to show.")
        elif size > min(room, 2 * limits.SKILL_FILE_BYTES):
            notes.append("The changes are too large to show. Read them on GitHub.")
        else:
            room -= size
            compared.append((change, before.content, after.content))
        change.note = " ".join(notes)
    if compared:
        _add_patches(compared)
    return changes


def _add_patches(compared: Sequence[tuple[Change, bytes, bytes]]) -> None:
    """Git compares them, as numbered files of two commits. Python's difflib can take minutes on repetitive text."""
    script = bytearray()
    for branch, side in (b"old", [old for _, old, _ in compared]), (b"new", [new for _, _, new in compared]):
        script += b"commit refs/heads/%s\ncommitter <> 0 +0000\ndata 0\n" % branch
        for number, content in enumerate(side):
            script += b"M 644 inline %d\ndata %d\n%s\n" % (number, len(content), content)
    try:
        with scratch_repository(seconds=20, max_disk=limits.REPOSITORY_BYTES) as git:
            git.run("fast-import", "--quiet", stdin=bytes(script))
            output = git.run("diff-tree", "--patch", "--text", "old", "new").decode(errors="replace")
    except GitTimedOut:
        for change, _, _ in compared:
            change.note += " The changes took too long to compare. Read them on GitHub."
        return
    for part in re.split(r"^diff --git a/", storable(output), flags=re.MULTILINE)[1:]:
        compared[int(part.partition(" ")[0])][0].patch = part[part.index("\n@@") + 1 :]
