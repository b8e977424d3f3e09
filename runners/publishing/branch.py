"""Pushes a checkpoint to its session's branch, from a repository that the agent has never touched."""

from collections.abc import Collection
from dataclasses import dataclass

from retinue.core.errors import Conflict, Unprocessable, UpstreamFailure
from retinue.core.git import Git
from retinue.core.github import Remote

COMMITTER = {"user.name": "Retinue", "user.email": "agent@retinue.invalid"}
_ATTEMPTS = 3


@dataclass(frozen=True)
class Change:
    base: str
    tree: str
    pack: bytes
    message: str


def load(remote: Remote, change: Change) -> None:
    """Fetch the base, then add the checkpoint's objects, which git checks as it would a stranger's."""
    remote.fetch([change.base], "--depth=1")
    remote.git.run("index-pack", "--strict", "--stdin", stdin=change.pack)


def refuse_secrets(git: Git, change: Change, secrets: Collection[str]) -> None:
    listed = git.run("diff-tree", "-r", "-z", "--name-only", "--diff-filter=d", change.base, change.tree)
    paths = listed.split(b"\0")[:-1]
    if any(secret.encode() in listed for secret in secrets):
        raise secret_found("The name of a file")
    objects = git.run("diff-tree", "-r", "--raw", "--no-abbrev", "--diff-filter=d", change.base, change.tree)
    entries = [line.split(None, 4) for line in objects.split(b"\n")[:-1]]
    files = [(entry[3], path) for entry, path in zip(entries, paths, strict=True) if entry[1] != b"160000"]
    if not _holds_secret(git, [blob for blob, _ in files], secrets):
        return
    while len(files) > 1:
        first, second = files[: len(files) // 2], files[len(files) // 2 :]
        files = first if _holds_secret(git, [blob for blob, _ in first], secrets) else second
    raise secret_found(files[0][1].decode(errors="replace"))


def secret_found(place: str) -> Unprocessable:
    return Unprocessable("holds_secret", f"{place} holds one of the team's stored secrets. Nothing was published.")


def _holds_secret(git: Git, blobs: list[bytes], secrets: Collection[str]) -> bool:
    needles = [secret.encode() for secret in secrets]
    overlap, window = max(map(len, needles), default=1), b""
    for chunk in git.stream("cat-file", "--batch", stdin=b"".join(blob + b"\n" for blob in blobs)):
        window = window[-overlap:] + chunk
        if any(needle in window for needle in needles):
            return True
    return False


def push(remote: Remote, change: Change, *, branch: str) -> str:
    """Add one commit to the branch, unless its files are already these. Return the branch's last commit."""
    for _ in range(_ATTEMPTS - 1):
        try:
            return _push(remote, change, branch)
        except UpstreamFailure:
            continue  # another request for the same session may have pushed first
    return _push(remote, change, branch)


def _push(remote: Remote, change: Change, branch: str) -> str:
    git, parent = remote.git, change.base
    if tip := remote.branch_tip(branch):
        remote.fetch([tip], "--depth=1")
        tree, _, committer = (
            git.run("log", "-1", "--format=%T %ce", tip).decode(errors="replace").strip().partition(" ")
        )
        if tree == change.tree:
            return tip
        if committer != COMMITTER["user.email"]:
            detail = f"Someone else has pushed to {branch}, and publishing would undo their work."
            raise Conflict("branch_moved", f"{detail} Start a new session from that branch, or download the patch.")
        parent = tip
    made = git.run("commit-tree", "-p", parent, change.tree, stdin=change.message.encode(), settings=COMMITTER)
    commit = made.decode().strip()
    remote.push(commit, branch)
    return commit
