"""Git does the walking, as it knows .gitignore best and is on every server."""
# ruff: noqa: PTH103, PTH109, PTH110, PTH112, PTH113, PTH120, PTH211

import os
import re
import subprocess
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress
from itertools import batched

MAX_LINE_BYTES = 300
MAX_PATHS = 1000  # on one command line
# With an empty repository in place of the real one, every file is untracked, whether or not its folder has a .git.
EMPTY_REPOSITORY = "/dev/shm/.retinue-search"
_GLOB_SYNTAX = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]", "{": "(?:", "}": ")"}


def grep(pattern: str, path: str, glob: str, ignore_case: bool, limit: int, max_bytes: int) -> str:
    target, root = locate(path)
    wanted = matcher(glob or "*", target)
    # So that `^` matches after a byte order mark, and `$` before a CRLF.
    pattern = "(*ANYCRLF)" + ("^\ufeff?" + pattern[1:] if pattern.startswith("^") else pattern)
    options = ["--no-index", "-nIPz", "--column", "--no-color", *(["-i"] if ignore_case else []), "-e", pattern]
    within = literally(os.path.relpath(target, root))
    searches = [["--", f"./{within}"]]
    if os.path.isdir(target):
        is_from_root = target == os.getcwd() and not glob.startswith("/")
        pathspecs = [f"./{within}/*{rough}" for rough in loosen(glob, keep_folders=is_from_root)]
        searches = [["--exclude-standard", "--", *pathspecs]]
        names = tracked_though_ignored(root, os.path.relpath(target, root))
        forced = [f"./{literally(name)}" for name in names if wanted(f"{root}/{name}")]
        searches += [["--", *paths] for paths in batched(forced, MAX_PATHS, strict=False)]
    lines: list[str] = []
    size = 0
    for search in searches:
        with closing(matches_of(root, *options, *search)) as matches:
            for name, number, column, text in matches:
                file = f"{root}/{os.fsdecode(name)}"
                if not wanted(file):
                    continue
                if len(lines) == limit or size > max_bytes:
                    return "\n".join([*lines, "[There are more matches. Narrow the pattern, path or glob.]"])
                lines.append(f"{shown(file)}:{int(number)}:{excerpt(text, int(column))}")
                size += len(os.fsencode(lines[-1]))
    return "\n".join(lines) or "No matches."


def matches_of(root: str, *arguments: str) -> Generator[list[bytes]]:
    """Each as its file's name, its line's number, its column and its line."""
    with git(root, "grep", *arguments, literal=False) as search:
        assert search.stdout
        complaint = record = b""
        try:
            for part in search.stdout:
                if not record and b"\0" not in part and part.startswith((b"fatal:", b"error:", b"warning:")):
                    complaint = part
                    continue
                record += part
                if record.count(b"\0") >= 3:  # a file's name may hold a line break
                    yield record.split(b"\0", 3)
                    record = b""
        except GeneratorExit:
            search.kill()
            raise
    if search.returncode not in (0, 1):
        reason = os.fsdecode(complaint).strip().rpartition("': ")[2]
        raise SystemExit(f"The search failed: {reason}. The pattern is a Perl regular expression; escape ( [ {{ . * +")


def find(pattern: str, path: str, limit: int, max_bytes: int) -> str:
    target, root = locate(path)
    listed = list_files(root, os.path.relpath(target, root)) if os.path.isdir(target) else [target]
    files = sorted(filter(matcher(pattern, target), listed))
    lines: list[str] = []
    size = 0
    for file in files:
        if len(lines) == limit or size > max_bytes:
            lines.append(f"[{len(files) - len(lines)} more files. Narrow the pattern or path.]")
            break
        lines.append(shown(file))
        size += len(os.fsencode(lines[-1]))
    return "\n".join(lines) or "No files match."


def list_files(root: str, within: str) -> Iterator[str]:
    listing = git(root, "ls-files", "-z", "--others", "--exclude-standard", "--", within, errors=subprocess.DEVNULL)
    for name in os.fsdecode(listing.communicate()[0]).split("\0")[:-1]:
        if name.endswith("/"):  # a repository of its own
            yield from list_files(f"{root}/{name[:-1]}", ".")
        else:
            yield f"{root}/{name}"
    yield from (f"{root}/{name}" for name in tracked_though_ignored(root, within))


def tracked_though_ignored(root: str, within: str) -> list[str]:
    """Only the real repository knows these. Its own excludes are left out, as they are everywhere here."""
    if not os.path.exists(f"{root}/.git"):
        return []
    command = ["git", "-c", "core.fsmonitor=false", "--literal-pathspecs", "ls-files", "-zci"]
    command += ["--exclude-per-directory=.gitignore", "--", within]
    listing = subprocess.run(command, cwd=root, capture_output=True, check=False).stdout
    names = dict.fromkeys(os.fsdecode(listing).split("\0")[:-1])  # a file in conflict is listed more than once
    return [name for name in names if os.path.isfile(f"{root}/{name}")]


def locate(path: str) -> tuple[str, str]:
    """Return the real path, and the folder from which .gitignore files apply to it."""
    target = os.path.realpath(path, strict=True)
    if target == "/":
        raise SystemExit("Give a folder below /, such as /project or /usr/include.")
    for part in ("objects", "refs"):
        os.makedirs(f"{EMPTY_REPOSITORY}/{part}", exist_ok=True)
    with suppress(FileExistsError):
        os.symlink("refs/heads/main", f"{EMPTY_REPOSITORY}/HEAD")
    root = folder = target if os.path.isdir(target) else os.path.dirname(target)
    while root not in ("/", os.getcwd()) and not os.path.exists(f"{root}/.git"):
        root = os.path.dirname(root)
    if root in ("/", folder):
        return target, folder
    # Someone who names an ignored folder wants it searched.
    with git(root, "check-ignore", "-q", "--", f"./{os.path.relpath(folder, root)}", literal=False) as check:
        return target, folder if check.wait() == 0 else root


def git(root: str, *arguments: str, errors: int = subprocess.STDOUT, literal: bool = True) -> subprocess.Popen[bytes]:
    settings = {"GIT_DIR": EMPTY_REPOSITORY, "GIT_WORK_TREE": root, "GIT_LITERAL_PATHSPECS": str(int(literal))}
    return subprocess.Popen(
        ["git", *arguments], cwd=root, env=os.environ | settings, stdout=subprocess.PIPE, stderr=errors
    )


def matcher(glob: str, folder: str) -> Callable[[str], object]:
    """Test absolute paths. A glob matches at any depth, unless it starts with / or ./"""
    glob = glob.strip()
    if glob.endswith("/") or glob == ".":
        glob = glob.rstrip("/") + "/**"
    start = "^" if glob.startswith("/") else f"^{re.escape(folder)}/" if glob.startswith("./") else "/"
    glob = glob.removeprefix("./")
    expression = ""
    depth = 0
    for token in re.findall(r"\*\*/|\*+|\[[^]/]+\]|\\?.", glob):
        depth += (token == "{") - (token == "}")
        if token in _GLOB_SYNTAX or token.startswith("*"):
            expression += _GLOB_SYNTAX.get(token, ".*")
        elif token.startswith("[") and len(token) > 1:
            # Also as itself, for folders such as [id].
            expression += f"(?:{re.escape(token)}|{token.replace('[!', '[^', 1)})"
        else:
            expression += "|" if token == "," and depth else re.escape(token[-1])
    try:
        matches = re.compile(f"{start}{expression}\\Z", re.DOTALL).search
    except re.error:
        raise SystemExit(f"{glob} is not a valid glob. An example is src/**/*.{{ts,tsx}}") from None
    # The workspace's own name is no part of a file's path.
    skip = len(os.getcwd()) if start == "/" and f"{folder}/".startswith(os.getcwd() + "/") else 0
    return lambda file: matches(file, skip)


def loosen(glob: str, *, keep_folders: bool) -> list[str]:
    """Git wildcards that cover at least the glob's files, so that most others are never opened."""
    if choice := re.search(r"(?<!\\)\{([^{}]*)\}", glob):
        variants = (glob[: choice.start()] + option + glob[choice.end() :] for option in choice[1].split(","))
        return [rough for variant in variants for rough in loosen(variant, keep_folders=keep_folders)]
    rough = re.sub(r"\*\*/|\[.*\]|[\\?]|^\.(/|$)|(?<=/)$", "*", glob.strip())
    return [rough if keep_folders else rough.rpartition("/")[2]]


def literally(path: str) -> str:
    return re.sub(r"[][*?\\]", r"\\\g<0>", path)


def shown(file: str) -> str:
    return file.removeprefix(os.getcwd() + "/")


def excerpt(line: bytes, column: int) -> str:
    line = line.rstrip(b"\r\n")
    start = max(0, min(column - MAX_LINE_BYTES // 3, len(line) - MAX_LINE_BYTES))
    end = start + MAX_LINE_BYTES
    return ("…" if start else "") + os.fsdecode(line[start:end]).lstrip("\ufeff") + ("…" if end < len(line) else "")
