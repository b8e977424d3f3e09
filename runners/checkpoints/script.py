"""Checks out, reads and restores a workspace. It runs inside the sandbox, and imports little: that is half its time.

It keeps a git folder of its own, so it never writes to the agent's branch or index, nor reads the agent's settings.
"""

import json
import os
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

PROJECT = Path("/project")
STORE = Path("/home/agent/.retinue/checkpoints")
NEVER_WANTED = ("node_modules/", ".venv/", "__pycache__/", ".pytest_cache/", ".mypy_cache/", ".ruff_cache/")
NOT_IGNORED = ("--exclude-standard", *(f"--exclude={pattern}" for pattern in NEVER_WANTED))
HELD_BUT_IGNORED = ("ls-files", "--cached", "--ignored", *NOT_IGNORED)
EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
STATUSES = {b"A": "added", b"D": "deleted", b"R": "renamed"}
ENVIRONMENT = {
    "PATH": "/usr/local/bin:/usr/bin:/bin",
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_DIR": str(STORE),
    "GIT_WORK_TREE": str(PROJECT),
    # A second home of the base's objects, should the agent clear out its home folder.
    "GIT_ALTERNATE_OBJECT_DIRECTORIES": str(PROJECT / ".git/objects"),
    "GIT_NO_REPLACE_OBJECTS": "1",
}
AGENTS_OWN: dict[str, Any] = {"GIT_DIR": str(PROJECT / ".git"), "GIT_ALTERNATE_OBJECT_DIRECTORIES": ""}
SETTINGS = ("core.hooksPath=/dev/null", "core.fsmonitor=false", "core.quotePath=false", "checkout.workers=0")


class Failed(Exception):
    pass


def command(*arguments: str) -> list[str]:
    return ["git", *(word for setting in SETTINGS for word in ("-c", setting)), *arguments]


def git(*arguments: str, stdin: bytes = b"", **variables: str) -> bytes:
    done = subprocess.run(command(*arguments), input=stdin, capture_output=True, env=ENVIRONMENT | variables)
    if done.returncode:
        raise Failed(done.stderr.decode(errors="replace").strip()[-500:] or f"git ended with {done.returncode}.")
    return done.stdout


def start(*arguments: str) -> subprocess.Popen[bytes]:
    pipe = subprocess.PIPE
    return subprocess.Popen(command(*arguments), stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=ENVIRONMENT)


def paths(*arguments: str, **variables: str) -> set[bytes]:
    return set(git(*arguments, "-z", stdin=b"", **variables).split(b"\0")[:-1])


def update_index(option: str, files: Iterable[bytes]) -> None:
    if listed := b"".join(path + b"\0" for path in sorted(files)):
        git("update-index", "--add", "--replace", option, "-z", "--stdin", stdin=listed)


def check_out(base: str, branch: str, ref: str) -> bytes:
    """The runner has put the base's packs into both git folders."""
    for folder in (STORE, PROJECT / ".git"):
        git("init", "--quiet", "--template=", GIT_DIR=str(folder))
        for pack in folder.glob("objects/pack/*.pack"):
            if not pack.with_suffix(".idx").exists():
                git("index-pack", str(pack))
    git("checkout", "--quiet", "-b", branch, base, **AGENTS_OWN)
    if ref:
        git("update-ref", f"refs/remotes/origin/{ref}", base, **AGENTS_OWN)
    (PROJECT / ".git/index").copy(STORE / "index", preserve_metadata=True)
    return b""


def open_store(base: str) -> None:
    for lock in STORE.glob("*.lock"):  # left by a checkpoint that was killed
        lock.unlink()
    if not (STORE / "index").exists():
        STORE.mkdir(parents=True, exist_ok=True)
        git("init", "--quiet", "--template=")
        git("read-tree", base or EMPTY_TREE)
    if base:
        (STORE / "shallow").write_text(f"{base}\n")  # so that nothing walks the base's history


def with_nested(found: set[bytes]) -> Iterator[bytes]:
    """Git names a repository inside the workspace, but not its files, which are work like any other."""
    for path in found:
        if path.endswith(b"/"):
            inner = {"GIT_WORK_TREE": str(PROJECT / os.fsdecode(path)), "GIT_INDEX_FILE": str(STORE / "no-index")}
            files = paths("-C", inner["GIT_WORK_TREE"], "ls-files", "--others", *NOT_IGNORED, **inner)
            yield from with_nested({path + file for file in files})
        else:
            yield path


def is_there(file: Path) -> bool:
    """Raises where it may not look, which `is_file` would take for a deleted file."""
    if any(map(os.path.islink, file.parents)):
        return False
    with suppress(FileNotFoundError, NotADirectoryError):
        file.lstat()
    is_submodule = os.path.lexists(file / ".git")
    return file.is_symlink() or file.is_file() or is_submodule


def take(changed: Iterable[bytes], max_file: int) -> set[bytes]:
    """Update these paths in the store's index. Return those left out for their size."""
    present, gone, unsaved = set(), set(), set()
    for path in changed:
        file = PROJECT / os.fsdecode(path)
        if not is_there(file):
            gone.add(path)
        elif file.lstat().st_size > max_file:
            unsaved.add(path)
        else:
            present.add(path)
    update_index("--force-remove", gone)
    update_index("--remove", present)
    return unsaved


def new_files(base: str) -> set[bytes]:
    return paths("diff-index", "--cached", "--name-only", "--diff-filter=A", base or EMPTY_TREE)


def stage(base: str, max_file: int) -> list[bytes]:
    """Bring the store's index up to date with the files. Return those left out for their size."""
    unsaved = take(with_nested(paths("ls-files", "--modified", "--others", *NOT_IGNORED)), max_file)
    held = paths(*HELD_BUT_IGNORED)
    try:
        forced = paths(*HELD_BUT_IGNORED, GIT_INDEX_FILE=str(PROJECT / ".git/index"))  # as by `git add --force`
    except Failed:
        forced = held
    # A new file that was saved before .gitignore named it is let go.
    if unwanted := held - forced:
        unwanted &= new_files(base)
        update_index("--force-remove", unwanted)
    return sorted((unsaved - unwanted) | take(forced - held, max_file))


def restore(base: str, pack: bytes, tree: str, max_file: int) -> bytes:
    open_store(base)
    stage(base, max_file)
    git("index-pack", "--stdin", stdin=pack)
    git("read-tree", "--reset", "-u", tree)
    # Only the agent's index tells the next checkpoint that these are wanted.
    if forced := new_files(base) & paths(*HELD_BUT_IGNORED):
        git("init", "--quiet", "--template=", **AGENTS_OWN)
        add = ("--literal-pathspecs", "add", "--force", "--intent-to-add", "--pathspec-file-nul")
        with suppress(Failed):  # as where a submodule stood, which is no reason to lose the rest
            git(*add, "--pathspec-from-file=-", stdin=b"\0".join(forced), **AGENTS_OWN)
    return b""


def capture(base: str, known: str, label: str, limits: dict[str, int], afresh: bool = False) -> bytes:
    """Return nothing if the fingerprint is `known`, else a line of JSON, the bundle and the patch."""
    if afresh:
        (STORE / "index").unlink(missing_ok=True)
    open_store(base)
    unsaved = stage(base, limits["file"])
    tree = git("write-tree").decode().strip()
    fingerprint = git("hash-object", "--stdin", stdin=repr((tree, unsaved)).encode()).decode().strip()
    if fingerprint == known:
        return b""
    commit = git("commit-tree", "-m", label, *(("-p", base) if base else ()), tree).decode().strip()
    bundle = make_bundle(base, commit, limits["bundle"])
    listing, patch = compare(base or EMPTY_TREE, tree, limits)
    listing["unsaved"] = [text(path) for path in unsaved[: limits["files"]]]
    git("prune", "--expire=now", commit)
    head = {"fingerprint": fingerprint, "tree": tree, "listing": listing, "bundle_size": len(bundle)}
    return b"".join([json.dumps(head | {"has_patch": patch is not None}).encode(), b"\n", bundle, patch or b""])


def make_bundle(base: str, commit: str, limit: int) -> bytes:
    # Not `git bundle`, whose thin packs give up no file without the base at hand.
    with start("pack-objects", "--revs", "--stdout", "--quiet") as process:
        assert process.stdin
        assert process.stdout
        process.stdin.write(f"{commit}\n^{base}\n".encode() if base else f"{commit}\n".encode())
        process.stdin.close()
        pack: bytes = process.stdout.read(limit + 1)
    if len(pack) > limit:
        raise Failed(f"The changes are over {limit >> 20} MiB, compressed. Delete or ignore what is generated.")
    if process.returncode:
        raise Failed("git could not pack the changes.")
    needs = f"-{base}\n" if base else ""
    return f"# v2 git bundle\n{needs}{commit} refs/heads/checkpoint\n\n".encode() + pack


def compare(base: str, tree: str, limits: dict[str, int]) -> tuple[dict[str, Any], bytearray | None]:
    diff = ("diff-tree", "-r", "--find-renames", "--no-ext-diff", "--no-textconv", base, tree)
    files = list(changed_files(git(*diff, "--raw", "--numstat", "-z")))
    patch, starts, heading = bytearray(), [], b""
    with start(*diff, "--patch", "--binary") as process:
        assert process.stdout
        while len(patch) <= limits["patch"] and (line := process.stdout.readline()):
            # A file that becomes a link has two sections under the same heading.
            if line.startswith(b"diff --git ") and line != heading:
                starts.append(len(patch))
                heading = line
            patch += line
    is_whole = len(patch) <= limits["patch"]
    if is_whole and process.returncode:
        raise Failed("git could not compare the changes.")
    room = limits["diff"]
    for file, begin, end in zip(files, starts, [*starts[1:], len(patch)] if is_whole else starts[1:], strict=False):
        if file["omitted"] != "binary" and end - begin <= min(room, limits["file_diff"]):
            file |= {"patch": text(patch[begin:end]), "omitted": None}
            room -= end - begin
    totals = {name: sum(file[name] for file in files) for name in ("additions", "deletions")}
    return {"files": files[: limits["files"]], "file_count": len(files), **totals}, patch if is_whole else None


def changed_files(output: bytes) -> Iterator[dict[str, Any]]:
    """Git prints the raw entry of every file, and then the line counts of every file."""
    fields = iter(output.split(b"\0")[:-1])
    entries = []
    counted = 0
    for field in fields:
        if field.startswith(b":"):
            status = STATUSES.get(field.split()[-1][:1], "modified")
            old_path = text(next(fields)) if status == "renamed" else None
            entries.append({"status": status, "old_path": old_path, "path": text(next(fields)), "patch": None})
            continue
        added, deleted, path = field.split(b"\t", 2)
        if not path:  # a rename's two paths follow
            next(fields), next(fields)
        if added == b"-":
            yield entries[counted] | {"additions": 0, "deletions": 0, "omitted": "binary"}
        else:
            yield entries[counted] | {"additions": int(added), "deletions": int(deleted), "omitted": "too_large"}
        counted += 1


def text(data: bytes | bytearray) -> str:
    return data.decode(errors="replace")
