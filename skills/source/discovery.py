"""Accounts for every SKILL.md in a commit: what its folder holds, and whether it can be imported."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from posixpath import basename, dirname

from retinue.core.errors import Unprocessable
from retinue.core.frontmatter import FrontMatterError
from retinue.core.text import storable
from skills import limits
from skills.archive import File, pack
from skills.source.commit import SMALL_FILE_BYTES, Commit, Entry, Mode, is_safe_path
from skills.source.metadata import SKILL_FILE, Metadata, read_metadata

_LFS_POINTER = b"version https://git-lfs.github.com/spec/"
_NAMED_IN_A_WARNING = 3


@dataclass
class Candidate:
    """One SKILL.md. It is an alias of another, or is refused, or has metadata and files."""

    path: str
    alias_of: str | None = None
    refusal: Unprocessable | None = None
    metadata: Metadata | None = None
    files: dict[str, Entry] = field(default_factory=dict)  # by path within the skill, links replaced by their targets
    warnings: list[str] = field(default_factory=list)

    @property
    def fingerprint(self) -> str:
        """Tells whether the folder has changed, without its files being downloaded."""
        return hashlib.sha256(json.dumps(self.files, sort_keys=True).encode()).hexdigest()

    def refuse(self, reason: str, *, code: str = "skill_refused") -> None:
        self.refusal = self.refusal or Unprocessable(code, storable(reason))

    def warn_of(self, warning: str, paths: Sequence[str]) -> None:
        if paths:
            more = f" and {len(paths) - _NAMED_IN_A_WARNING:,} more" if len(paths) > _NAMED_IN_A_WARNING else ""
            self.warnings.append(storable(f"{warning}: {', '.join(paths[:_NAMED_IN_A_WARNING])}{more}."))


class Finder:
    def __init__(self, commit: Commit) -> None:
        self.commit = commit
        self.paths = [path for path in commit.paths if _is_skill_file(path, commit.entries[path])]
        self._known = set(self.paths)
        if len(self.paths) > limits.SKILLS_IN_REPOSITORY:
            detail = (
                f"{commit.repository} has {len(self.paths):,} skills; the limit is {limits.SKILLS_IN_REPOSITORY:,}."
            )
            raise Unprocessable("too_large", detail)
        # Of several spellings in one folder, the exact one sorts last and so wins.
        self.by_folder = {
            dirname(path): path for path in sorted(self.paths, key=lambda path: basename(path) == SKILL_FILE)
        }
        self._visited = 0

    def inspect(self, paths: Iterable[str], *, whole: bool) -> list[Candidate]:
        """Judge the skills at `paths`. Unless `whole`, only SKILL.md is downloaded, so most sizes stay unknown."""
        candidates = [self._locate(path) for path in paths]
        self.commit.download(each.files[SKILL_FILE].object_id for each in _sound(candidates))
        self._read_metadata(candidates)
        if whole:
            self.commit.download(entry.object_id for each in _sound(candidates) for entry in each.files.values())
        for candidate in _sound(candidates):
            self._check_sizes(candidate)
        self._warn_of_lfs(_sound(candidates))
        return candidates

    def archives(self, candidates: Sequence[Candidate]) -> Iterator[bytes]:
        """Pack skills that were inspected whole, one at a time."""
        folders = [sorted(candidate.files.items()) for candidate in candidates]
        with closing(self.commit.read(entry.object_id for folder in folders for _, entry in folder)) as contents:
            for folder in folders:
                yield pack(File(path, entry.mode == Mode.EXECUTABLE, next(contents)[1]) for path, entry in folder)

    def size_of(self, candidate: Candidate) -> int:
        return sum(self.commit.sizes.get(entry.object_id, 0) for entry in candidate.files.values())

    def original_of(self, path: str) -> str:
        """The SKILL.md that an alias stands for. Any other path stands for itself."""
        if path not in self._known:
            return path
        chosen = self.by_folder[dirname(path)]
        target = self.commit.follow(chosen)
        if target and target in self._known:
            return self.by_folder[dirname(target)]
        return chosen

    def _locate(self, path: str) -> Candidate:
        candidate = Candidate(path)
        if path not in self._known:
            where = f"{self.commit.repository} at {self.commit.id[:7]}"
            candidate.refuse(f"There is no {SKILL_FILE} at that path in {where}.", code="skill_not_found")
            return candidate
        target = self.commit.follow(path)
        if not is_safe_path(path):
            candidate.refuse("Its path is too long, is not UTF-8, or leaves the repository.")
        elif path.count("/") > limits.FOLDER_DEPTH:
            candidate.refuse(f"It is more than {limits.FOLDER_DEPTH} folders deep.")
        elif target is None:
            candidate.refuse("It is a dangling link: its target is not in this commit.")
        elif self.commit.entries[target].mode in {Mode.FOLDER, Mode.SUBMODULE}:
            candidate.refuse("It is a link to a folder, not to a file.")
        elif (original := self.original_of(path)) != path:
            candidate.alias_of = original
        else:
            self._gather(candidate)
            candidate.files.pop(basename(path), None)
            candidate.files[SKILL_FILE] = self.commit.entries[target]
            if "node_modules" in path.split("/"):
                candidate.warnings.append("It is inside node_modules, so it probably belongs to a dependency.")
        return candidate

    def _gather(self, candidate: Candidate) -> None:
        broken_links, submodules = [], []
        # Each is a folder of the commit, where it goes in the skill, and the links that led to it.
        pending: list[tuple[str, str, tuple[str, ...]]] = [(dirname(candidate.path), "", ())]
        while pending and not candidate.refusal:
            folder, destination, route = pending.pop()
            for source in self._visit(folder):
                path = destination + (source[len(folder) + 1 :] if folder else source)
                if source in self.commit.malformed or not is_safe_path(path):
                    candidate.refuse(f"The path {path[:200]} is too long, is not UTF-8, or leaves the skill's folder.")
                    break
                target = self.commit.follow(source) if self.commit.entries[source].mode == Mode.LINK else source
                if (
                    target is None
                    or source.startswith(f"{target}/")
                    or source in route
                    or len(route) > limits.LINK_HOPS
                ):
                    broken_links.append(path)
                elif (entry := self.commit.entries[target]).mode == Mode.FOLDER:
                    pending.append((target, f"{path}/", (*route, source)))
                elif entry.mode == Mode.SUBMODULE:
                    submodules.append(path)
                else:
                    candidate.files[path] = entry
            if len(candidate.files) + len(pending) + len(broken_links) > limits.FILES_IN_SKILL:
                candidate.refuse(f"It has more than {limits.FILES_IN_SKILL:,} files.", code="too_large")
        if any(path.startswith(f"{SKILL_FILE}/") for path in candidate.files):
            candidate.refuse(f"It has a folder named {SKILL_FILE}, where its instructions must go.")
        candidate.warn_of("Links that dangle, loop or leave the repository are left out", broken_links)
        candidate.warn_of("Submodules are not fetched", submodules)

    def _visit(self, folder: str) -> list[str]:
        paths = self.commit.paths_under(folder)
        self._visited += len(paths)
        if self._visited > limits.FILES_IN_ALL_SKILLS:
            detail = f"Through links and nesting, the skills hold more than {limits.FILES_IN_ALL_SKILLS:,} files."
            raise Unprocessable("too_large", detail)
        return paths

    def _read_metadata(self, candidates: list[Candidate]) -> None:
        readers = defaultdict(list)
        for candidate in candidates:
            if entry := candidate.files.get(SKILL_FILE):
                size = self.commit.sizes.get(entry.object_id)
                if size is not None and size > limits.SKILL_FILE_BYTES:
                    candidate.refuse(_too_large(SKILL_FILE, size, limits.SKILL_FILE_BYTES), code="too_large")
                elif size is not None:
                    readers[entry.object_id].append(candidate)
        for object_id, content in self.commit.read(readers):
            for candidate in readers[object_id]:
                folder_name = basename(dirname(candidate.path) or self.commit.repository)
                try:
                    candidate.metadata = read_metadata(content, folder_name=folder_name)
                    candidate.warnings[:0] = candidate.metadata.warnings
                except FrontMatterError as error:
                    candidate.refuse(str(error))

    def _check_sizes(self, candidate: Candidate) -> None:
        sizes = {path: self.commit.sizes.get(entry.object_id, 0) for path, entry in candidate.files.items()}
        largest = max(sizes, key=sizes.__getitem__)
        if (total := self.size_of(candidate)) > limits.BYTES_IN_SKILL:
            candidate.refuse(_too_large("Its folder", total, limits.BYTES_IN_SKILL), code="too_large")
        elif sizes[largest] > limits.FILE_BYTES:
            candidate.refuse(_too_large(largest, sizes[largest], limits.FILE_BYTES), code="too_large")

    def _warn_of_lfs(self, candidates: list[Candidate]) -> None:
        used = {entry.object_id for each in candidates for entry in each.files.values()}
        small = (each for each in used if self.commit.sizes.get(each, SMALL_FILE_BYTES) < SMALL_FILE_BYTES)
        pointers = {object_id for object_id, content in self.commit.read(small) if content.startswith(_LFS_POINTER)}
        for candidate in candidates:
            paths = [path for path, entry in candidate.files.items() if entry.object_id in pointers]
            candidate.warn_of("The content of Git LFS files is missing", paths)


def _is_skill_file(path: str, entry: Entry) -> bool:
    return path.rpartition("/")[2].lower() == SKILL_FILE.lower() and entry.mode not in {Mode.FOLDER, Mode.SUBMODULE}


def _sound(candidates: list[Candidate]) -> list[Candidate]:
    return [each for each in candidates if not each.refusal and not each.alias_of]


def _too_large(what: str, size: int, limit: int) -> str:
    return f"{what} is {limits.in_mib(size)} ({size:,} bytes), and the limit is {limits.in_mib(limit)}."
