"""Reads and applies the patch format that GPT models are trained on."""
# pathlib takes longer to import than a patch takes to apply.
# ruff: noqa: PTH101, PTH105, PTH108, PTH110, PTH111, PTH112, PTH113, PTH114, PTH116, PTH118, PTH120

import fcntl
import io
import os
import re

from runners.extensions.workspace.scripts.files import (
    UNDECODABLE,
    decode,
    editable_bytes,
    line_end_at,
    respell,
    save,
)

_HEADING = re.compile(r"\*\*\* (Add|Update|Delete) File:\s*(\S.*)")
_LINE_NUMBERS = re.compile(r"-\d+(,\d+)? \+\d+(,\d+)? @@.*")
_NOT_SHOWN = re.compile("[\0\udc80-\udcff]")


class Hunk:
    def __init__(self) -> None:
        self.anchors: list[str] = []  # lines that come before it, outermost first
        self.lines: list[str] = []  # each with its mark
        self.at_end = False

    @property
    def old(self) -> list[str]:
        return [line[1:] for line in self.lines if line[0] != "+"]


class Change:
    def __init__(self, action: str, path: str) -> None:
        self.action = action
        self.path = path
        self.move_to = ""
        self.hunks: list[Hunk] = []

    def take(self, line: str) -> bool:
        """Add the patch's next line, or say that it does not belong here."""
        last = self.hunks[-1] if self.hunks else None
        is_update = self.action == "Update"
        if is_update and line.startswith("*** Move to:") and not last:
            self.move_to = line.partition(":")[2].strip()
            return bool(self.move_to)
        if last and line.rstrip() == "*** End of File":
            last.at_end = True
            return True
        starts_hunk = is_update and line.startswith("@@")
        if not (starts_hunk or line[:1] in {"Update": ("", " ", "+", "-"), "Add": ("", "+")}.get(self.action, ())):
            return False
        if last is None or (starts_hunk and last.lines):
            self.hunks.append(last := Hunk())
        if not starts_hunk:
            last.lines.append(line or (" " if is_update else "+"))
        elif (anchor := line[2:].strip()) and not _LINE_NUMBERS.fullmatch(anchor):
            last.anchors.append(anchor)
        return True


def read_patch(patch: str) -> list[Change]:
    lines = patch.removeprefix("\ufeff").replace("\r\n", "\n").split("\n")
    bare = [line.rstrip() for line in lines]
    begin = next((place for place, line in enumerate(bare) if line.lstrip() == "*** Begin Patch"), None)
    ends = [place for place, line in enumerate(bare) if line == "*** End Patch"]
    if begin is None or len(ends) != 1:
        raise SystemExit("Give one patch, from a line `*** Begin Patch` to a line `*** End Patch`.")
    changes: list[Change] = []
    blank = 0  # empty lines count only where more of the same hunk follows
    for place in range(begin + 1, ends[0]):
        line = lines[place]
        if not line:
            blank += 1
            continue
        if heading := _HEADING.fullmatch(bare[place]):
            changes.append(Change(heading[1], heading[2]))
        elif not changes or not all(map(changes[-1].take, [*[""] * (blank if line[0] in " +-" else 0), line])):
            raise SystemExit(
                f"Line {place + 1} of the patch is out of place: {line[:100]!r}. A file starts with `*** Add File: `, "
                "`*** Update File: ` or `*** Delete File: ` and its path. Lines start with +, or in an update with - "
                "or a space."
            )
        blank = 0
    for change in changes:
        change.hunks = [hunk for hunk in change.hunks if hunk.lines]
        edits = any(line[0] != " " for hunk in change.hunks for line in hunk.lines)
        if change.action == "Update" and not (edits or change.move_to):
            raise SystemExit(f"The update of {change.path} adds and removes nothing.")
    if not changes:
        raise SystemExit("The patch names no file.")
    return changes


def patched(data: bytes, hunks: list[Hunk], path: str) -> bytes:
    text = decode(data)
    mark = "\ufeff" if text.startswith("\ufeff") else ""
    text = text.removeprefix(mark)
    lent = line_end_at(text, len(text)) if text and not text.endswith("\n") else ""
    raw = io.StringIO(text + lent, newline="\n").readlines()
    shown = [_NOT_SHOWN.sub(UNDECODABLE, line.removesuffix("\n").removesuffix("\r")) for line in raw]
    pieces, done = [], 0
    for number, hunk in enumerate(hunks):
        place = locate(shown, done, hunks[number:], f"{path}, hunk {number + 1}")
        pieces += raw[done:place]
        newline = line_end_at(raw[min(place, len(raw) - 1)], 0) if raw else "\n"
        done = place
        added: list[str] = []
        # The None ends the last run of changes.
        for line in [*hunk.lines, None]:
            if line is None or line[0] == " ":
                if added or done > place:
                    old = "".join(f"{each}\n" for each in shown[place:done])
                    pieces.append(respell("".join(raw[place:done]), old, "".join(added), newline))
                if line:
                    pieces.append(raw[done])
                    place = done = done + 1
                    added = []
            elif line[0] == "+":
                added.append(f"{line[1:]}\n")
            else:
                done += 1
    text = "".join([*pieces, *raw[done:]])
    return (mark + (re.sub(r"\r?\n\Z", "", text) if lent else text)).encode(errors="surrogateescape")


def locate(lines: list[str], start: int, hunks: list[Hunk], name: str) -> int:
    """Where the first of the hunks begins. Spaces at the ends of lines are overlooked if nothing matches with them."""
    hunk, old = hunks[0], hunks[0].old
    insertion = len(lines)
    for anchor in hunk.anchors:
        whole = [place for place, line in enumerate(lines) if line.strip() == anchor]
        found = whole or [place for place, line in enumerate(lines) if line.strip().startswith(anchor)]
        if not found:
            raise SystemExit(f"{name}: there is no line {anchor!r}. Nothing was changed.")
        # Several hunks may name the same enclosing line, which then lies behind.
        ahead = next((place for place in found if place >= start), None)
        start, insertion = (start, start) if ahead is None else (ahead, ahead + 1)
    if not old:
        return len(lines) if hunk.at_end else insertion
    last = len(lines) - len(old)
    for tidy in (str, str.rstrip, str.strip):
        wanted, given = list(map(tidy, old)), list(map(tidy, lines))
        places = range(max(start, last) if hunk.at_end else start, last + 1)
        found = [place for place in places if given[place] == wanted[0] and given[place : place + len(old)] == wanted]
        if len(found) > sum(each.old == old for each in hunks) and not hunk.anchors:
            raise SystemExit(
                f"{name} fits at both line {found[0] + 1} and line {found[1] + 1}. "
                "Add context, or name the enclosing line after @@. Nothing was changed."
            )
        if found:
            return found[0]
    raise SystemExit(
        f"{name}: the lines from {old[0][:100]!r} on were not found. "
        "Read the file again, and give hunks in the file's order. Nothing was changed."
    )


def apply_patch(patch: str) -> str:
    changes = read_patch(patch)
    for folder in sorted({os.path.dirname(os.path.realpath(entry(change.path))) for change in changes}):
        if os.path.exists(folder):
            fcntl.flock(os.open(folder, os.O_RDONLY), fcntl.LOCK_EX)
    planned: dict[str, bytes | None] = {}  # None deletes
    modes: dict[str, int] = {}

    def is_there(path: str) -> bool:
        return planned[path] is not None if path in planned else os.path.lexists(path)

    for change in changes:
        path = entry(change.path)
        target = entry(change.move_to) if change.move_to else path
        if (change.action == "Add" or target != path) and is_there(target):
            raise SystemExit(f"{change.move_to or change.path} exists. Update it, or delete it earlier in the patch.")
        if change.action == "Add":
            planned[path] = "".join(f"{line[1:]}\n" for hunk in change.hunks for line in hunk.lines).encode()
        elif not is_there(path) or (os.path.isdir(path) and not os.path.islink(path)):
            raise SystemExit(f"There is no file {change.path}. Nothing was changed.")
        elif change.action == "Delete":
            planned[path] = None
        else:
            real = path if path in planned else os.path.realpath(path)
            data = planned.get(real)
            data = patched(editable_bytes(real) if data is None else data, change.hunks, change.path)
            planned |= {real: data} if target == path else {path: None, target: data}
            if target != path and os.path.isfile(real):
                modes[target] = os.stat(real).st_mode
    carry_out(planned, modes)
    verbs = {"Add": "Added", "Update": "Updated", "Delete": "Deleted"}
    return "\n".join(
        f"Moved {each.path} to {each.move_to}." if each.move_to else f"{verbs[each.action]} {each.path}."
        for each in changes
    )


def entry(path: str) -> str:
    """One spelling for each name, without following a link that the name itself is."""
    folder, name = os.path.split(os.path.expanduser(path))
    return os.path.join(os.path.realpath(folder), name)


def carry_out(planned: dict[str, bytes | None], modes: dict[str, int]) -> None:
    """Set each old file aside under a second name, so that a failure puts all of them back."""
    spares: dict[str, str] = {}
    touched = []
    try:
        for path, data in planned.items():
            if os.path.lexists(path):
                spare = f"{os.path.dirname(path)}/.retinue-{os.urandom(6).hex()}"
                os.link(path, spare, follow_symlinks=False)
                spares[path] = spare
            touched.append(path)
            if path in spares and (data is None or os.path.islink(path)):
                os.unlink(path)
            if data is not None:
                save(path, data)
            if data is not None and path in modes:
                os.chmod(path, modes[path])
    except BaseException:
        for path in touched:
            if path in spares:
                os.replace(spares[path], path)
            elif os.path.isfile(path):
                os.unlink(path)
        raise
    finally:
        for spare in filter(os.path.lexists, spares.values()):
            os.unlink(spare)
