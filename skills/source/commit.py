"""One commit of a repository: its tree at once, its files on demand, and never a checkout."""

import re
from bisect import bisect_left
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from enum import StrEnum
from typing import NamedTuple

from agents.repositories.connection import team_token
from retinue.core.database import release_connection
from retinue.core.errors import Unprocessable, UpstreamFailure
from retinue.core.git import GitFailed, GitTimedOut, scratch_repository
from retinue.core.github import Remote
from skills import limits

# Files this small come with the tree, so that links and Git LFS pointers cost no further request.
SMALL_FILE_BYTES = 256

_UNSAFE_PATH = re.compile(r"(?:^|/)(?:|\.|\.\.|\.git)(?:/|$)|[\ud800-\udfff]", re.IGNORECASE)
_MAX_FILE_NAME_BYTES = 255


class Mode(StrEnum):
    FILE = "100644"
    EXECUTABLE = "100755"
    LINK = "120000"
    SUBMODULE = "160000"
    FOLDER = "040000"


class Entry(NamedTuple):
    mode: Mode
    object_id: str


@contextmanager
def open_remote(team_id: int, repository: str) -> Iterator[Remote]:
    token = team_token(team_id)
    release_connection()
    with scratch_repository(
        seconds=limits.REPOSITORY_SECONDS, max_disk=limits.REPOSITORY_BYTES, team_id=team_id
    ) as git:
        try:
            yield Remote(git, repository, token)
        except GitTimedOut:
            detail = f"{repository} could not be read within {limits.REPOSITORY_SECONDS} seconds."
            raise Unprocessable("too_large", detail) from None
        except GitFailed as failure:
            raise UpstreamFailure("source_unavailable", f"GitHub sent a damaged copy of {repository}.") from failure


def is_safe_path(path: str) -> bool:
    """Whether a path stays inside the folder that it is unpacked in, and can be written there."""
    if _UNSAFE_PATH.search(path):
        return False
    encoded = path.encode()
    return len(encoded) <= limits.PATH_BYTES and max(map(len, encoded.split(b"/"))) <= _MAX_FILE_NAME_BYTES


class Commit:
    def __init__(self, remote: Remote, commit_id: str) -> None:
        self.id = commit_id
        self.repository = remote.repository
        self._remote = remote
        self.sizes: dict[str, int] = {}  # of the files downloaded so far
        self.malformed: set[str] = set()  # paths that git itself would refuse to write
        remote.fetch([commit_id], "--depth=1", f"--filter=blob:limit={SMALL_FILE_BYTES}")
        if remote.git.run("cat-file", "-t", commit_id).strip() != b"commit":
            raise Unprocessable("ref_not_found", f"{commit_id} is not a commit of {self.repository}.", attr="ref")
        self.entries = self._list_tree()
        self.paths = sorted(path for path, entry in self.entries.items() if entry.mode != Mode.FOLDER)
        self._measure()
        links = self.download(entry.object_id for entry in self.entries.values() if entry.mode == Mode.LINK)
        short_links = (link for link in links if self.sizes[link] <= limits.PATH_BYTES)
        self._targets = {link: target.decode(errors="surrogateescape") for link, target in self.read(short_links)}

    def paths_under(self, folder: str) -> list[str]:
        if not folder:
            return self.paths
        # "0" is the character after "/".
        return self.paths[bisect_left(self.paths, f"{folder}/") : bisect_left(self.paths, f"{folder}0")]

    def follow(self, path: str) -> str | None:
        """Where a path leads inside this commit, or None if it dangles, loops or leaves the repository."""
        reached: list[str] = []
        ahead = path.split("/")[::-1]
        hops = 0
        while ahead:
            step = ahead.pop()
            if step == "..":
                if not reached:
                    return None
                reached.pop()
            elif step not in {"", "."}:
                entry = self.entries.get("/".join([*reached, step]))
                if entry is None:
                    return None
                if entry.mode != Mode.LINK:
                    reached.append(step)
                    continue
                target = self._targets.get(entry.object_id)
                hops += 1
                self._remote.git.check_deadline()
                if not target or target.startswith("/") or hops > limits.LINK_HOPS:
                    return None
                ahead += target.split("/")[::-1]
        return "/".join(reached) or None

    def download(self, object_ids: Iterable[str]) -> set[str]:
        """Fetch files in one request, however many, and return their ids. Their sizes are known from then on."""
        wanted = set(object_ids)
        if missing := wanted - self.sizes.keys():
            self._remote.fetch(sorted(missing), "--filter=blob:none")
            self._measure()
            if wanted - self.sizes.keys():
                raise GitFailed("The host left out files that were asked for.")
        return wanted

    def read(self, object_ids: Iterable[str]) -> Generator[tuple[str, bytes]]:
        """Yield downloaded files in the order asked, holding one at a time in memory."""
        wanted = list(object_ids)
        if not wanted:
            return
        if (total := sum(self.sizes[each] for each in wanted)) > limits.REPOSITORY_BYTES:
            limit = limits.in_mib(limits.REPOSITORY_BYTES)
            raise Unprocessable("too_large", f"The files come to {limits.in_mib(total)}, and the limit is {limit}.")
        stdin = "\n".join([*wanted, ""]).encode()
        buffer = bytearray()
        with closing(self._remote.git.stream("cat-file", "--batch=", "--buffer", stdin=stdin)) as chunks:
            for object_id in wanted:
                end = self.sizes[object_id] + 2  # each file comes between an empty header line and a line end
                while len(buffer) < end:
                    buffer += next(chunks)
                yield object_id, bytes(buffer[1 : end - 1])
                del buffer[:end]

    def _list_tree(self) -> dict[str, Entry]:
        listing = bytearray()
        count = 0
        # Folders are listed too: a few that hold each other many times over would otherwise run on unseen.
        with closing(self._remote.git.stream("ls-tree", "-r", "-t", "-z", self.id)) as chunks:
            for chunk in chunks:
                listing += chunk
                count += chunk.count(0)
                if count > limits.TREE_ENTRIES or len(listing) > limits.TREE_ENTRIES * 400:
                    detail = f"{self.repository} has more than {limits.TREE_ENTRIES:,} files and folders."
                    raise Unprocessable("too_large", detail)
        entries: dict[str, Entry] = {}
        folders = {""}
        for line in listing.decode(errors="surrogateescape").split("\0")[:-1]:
            facts, _, path = line.partition("\t")
            if path in entries or path.rpartition("/")[0] not in folders:
                self.malformed.add(path)
            entry = entries.setdefault(path, Entry(Mode(facts[:6]), facts[-40:]))
            if entry.mode == Mode.FOLDER:
                folders.add(path)
        return entries

    def _measure(self) -> None:
        listing = self._remote.git.run("cat-file", "--batch-all-objects", "--batch-check", "--unordered", "--buffer")
        self.sizes = {found[1]: int(found[2]) for found in re.finditer(r"(\w{40}) blob (\d+)", listing.decode())}
