"""Runs inside the sandbox. No index can go stale: git finds the files with a word, and only those are parsed."""
# ruff: noqa: PTH112, PTH113, PTH116, PTH122, PTH123, PTH202

import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

from runners.extensions.workspace.scripts.search import excerpt, git, literally, locate, shown

if TYPE_CHECKING:
    from ast_grep_py import SgNode

MAX_RESULTS = 200
MAX_OUTLINE = 1000
MAX_BYTES = 20_000
MAX_FILE_BYTES = 5 << 20
MAX_SEARCHED_WHOLE = 1000  # files
SECONDS = 20

SUFFIXES = {
    "bash": "sh bash",
    "c": "c",
    "cpp": "h cc cpp cxx hh hpp hxx",
    "csharp": "cs",
    "go": "go",
    "java": "java",
    "javascript": "js jsx mjs cjs",
    "kotlin": "kt kts",
    "lua": "lua",
    "php": "php",
    "python": "py pyi",
    "ruby": "rb rake",
    "rust": "rs",
    "scala": "scala",
    "swift": "swift",
    "tsx": "tsx",
    "typescript": "ts mts cts",
}
LANGUAGES = {suffix: language for language, suffixes in SUFFIXES.items() for suffix in suffixes.split()}

# Grammars name their nodes alike, so a few patterns serve them all.
_ROUTINE = re.compile(
    r"(\w+_)?(function|method|constructor)(_declaration|_definition|_item|_signature|_signature_item|_elem)?"
    r"|(arrow_function|function_expression|func_literal|lambda|lambda_expression|lambda_literal|closure_expression)"
)
_TYPE = re.compile(
    r"(\w+_)?(class|struct|enum|union|interface|trait|protocol|record|object|namespace|mod|type|alias|typealias|macro)"
    r"_(declaration|definition|item|specifier|spec)|class|module|internal_module|type_alias|preproc_(function_)?def"
)
# These count only outside routines, where they are not local.
_VALUE = re.compile(
    r"(const|static|var|val)_(item|spec|definition|element)|(\w+_)?(field|property)_(definition|declaration|signature)"
    r"|variable_(declarator|assignment)|assignment|declaration|enum_(variant|constant|entry|member_declaration)|enumerator"
)
_NAME = re.compile(r"(\w+_)?identifier|name|constant|word|variable_name|command_name")
# After a keyword, or heading a block.
_LIKELY = (
    r"\b(?:def|class|fn|func|function|fun|type|struct|enum|interface|trait|const|let|var|val|module|define)"
    r" +(?:\([^)]*\) *)?WORD\b|^[^=(]*\bWORD *\(.*\{\s*$"
)
_MORE = "[There are more. Narrow the path.]"


def symbols(action: str, name: str, path: str, packages: str) -> str:
    sys.path.append(packages)
    if action == "outline":
        return outline(path)
    words = re.findall(r"[\w$]+[?!]?", name.partition("(")[0])
    if not words:
        raise SystemExit("Give the symbol's `name`, such as total or Cart.total.")
    *owners, word = words
    is_definition = action == "definition"
    files = files_with(path, "-Fw", "-e", word)
    if is_definition and len(files) > MAX_SEARCHED_WHOLE:
        likely = files_with(path, "-P", "-e", _LIKELY.replace("WORD", rf"\Q{word}\E"))
        if text := bounded(uses(likely, word, owners[-1:], only_definitions=True), MAX_RESULTS, _MORE):
            return f"{text}\n[{len(files):,} files hold the word, so only the likeliest were parsed. Narrow the path.]"
    found = uses(files, word, owners[-1:], only_definitions=is_definition)
    nothing = f"No {action} of {name.strip()} in parsed code. Use grep for other files, comments and strings."
    return bounded(found, MAX_RESULTS, _MORE) or nothing


def outline(path: str) -> str:
    os.stat(path)
    if not os.path.isfile(path):
        raise SystemExit(f"{path} is not a file. Give the file to outline as `path`.")
    if not language_of(path) or os.path.getsize(path) > MAX_FILE_BYTES:
        raise SystemExit(f"An outline needs a file of up to 5 MB in one of: {', '.join(SUFFIXES)}. Use read or grep.")
    text = source(path)
    lines = text.split("\n")
    entries = (
        f"{'  ' * depth}{span(node)} {lines[name.range().start.line].strip()[:160]}"
        for node, name, depth in definitions(parse(path, text))
    )
    return bounded(entries, MAX_OUTLINE, "[The outline is cut here.]") or "It defines nothing."


def definitions(root: SgNode) -> Iterator[tuple[SgNode, SgNode, int]]:
    """Each with its name and depth. What is inside a routine is left out."""
    pending = [(child, 0) for child in reversed(root.named_children())]
    while pending:
        node, depth = pending.pop()
        if name := node.field("type") if node.kind() == "impl_item" else next(iter(names_of(node)), None):
            yield node, name, depth
            depth += 1
        if not (_ROUTINE.fullmatch(node.kind()) or (name and _VALUE.fullmatch(node.kind()))):
            pending += [(child, depth) for child in reversed(node.named_children())]


def names_of(node: SgNode) -> list[SgNode]:
    """The names that a node defines."""
    kind = node.kind()
    is_value = bool(_VALUE.fullmatch(kind))
    if not (is_value or _ROUTINE.fullmatch(kind) or _TYPE.fullmatch(kind)) or node.parent() is None:
        return []
    if kind.endswith("_specifier") and not node.field("body"):  # `struct point p` only uses it
        return []
    if is_value and is_local(node):
        return []
    named = [
        each for field in ("name", "declarator", "left", "pattern", "property") for each in node.field_children(field)
    ]
    if (
        not named and re.search("_(declaration|entry|element)$", kind) and not node.field("type")
    ):  # a grammar without fields
        children = (each.child(0) if each.kind() == "variable_declaration" else each for each in node.named_children())
        named = [each for each in children if each and _NAME.fullmatch(each.kind())][:1]
    inner = (innermost(each) for each in named if each.kind() != "variable_declarator")
    return [name for name in inner if _NAME.fullmatch(name.kind())]


def innermost(node: SgNode) -> SgNode:
    """The `area` of `*Shape::area(int)`."""
    while inner := node.field("declarator") or node.field("name") or node.field("field") or node.field("method"):
        node = inner
    if node.kind() in ("reference_declarator", "parenthesized_declarator", "pattern", "type") and node.named_children():
        return innermost(node.named_children()[-1])
    return node


def is_local(node: SgNode) -> bool:
    """A variable in a routine, unless it holds a function."""
    value = node.field("value")
    if value and _ROUTINE.fullmatch(value.kind()):
        return False
    return any(_ROUTINE.fullmatch(each.kind()) for each in node.ancestors())


def uses(files: list[str], word: str, owners: list[str], *, only_definitions: bool) -> Iterator[str]:
    deadline = time.monotonic() + SECONDS
    for done, file in enumerate(files):
        if time.monotonic() > deadline:
            yield f"[{len(files) - done:,} more files hold the word, and were not parsed. Narrow the path.]"
            return
        if os.path.getsize(file) > MAX_FILE_BYTES:
            yield f"{shown(file)}: [holds the word, but is too large to parse]"
            continue
        text = source(file)
        lines, seen = text.split("\n"), set()
        for node in parse(file, text).find_all(regex="^" + re.sub(r"[$?]", r"\\\g<0>", word) + "$"):
            start = node.range().start
            if start.line in seen or not _NAME.fullmatch(node.kind()):
                continue
            definer = definer_of(node)
            if bool(definer) != only_definitions or (definer and not all(belongs(definer, each) for each in owners)):
                continue
            seen.add(start.line)
            line = excerpt(lines[start.line].encode(), start.column).strip()
            yield f"{shown(file)}:{span(definer) if definer else start.line + 1}:{line}"


def definer_of(name: SgNode) -> SgNode | None:
    node, place = name.parent(), name.range().start.index
    for _ in range(6):
        if node is None:
            break
        if any(each.range().start.index == place for each in names_of(node)):
            return node
        node = node.parent()
    return None


def belongs(definer: SgNode, owner: str) -> bool:
    """Whether `owner` encloses the definition, or stands in its heading as a receiver or a scope."""
    fields = ("name", "type", "receiver", "declarator")
    headings = (each.field(field) for each in [definer, *definer.ancestors()] for field in fields)
    return any(each and owner in re.findall(r"[\w$]+", each.text()) for each in headings)


def files_with(path: str, *pattern: str) -> list[str]:
    target, root = locate(path)
    if not os.path.isdir(target):
        return [target] if language_of(target) else []
    within = f"./{literally(os.path.relpath(target, root))}"
    options = ("--no-index", "--exclude-standard", "-lIz", *pattern, "--", within)
    listed = git(root, "grep", *options, errors=subprocess.DEVNULL, literal=False).communicate()[0]
    return [f"{root}/{name}" for name in os.fsdecode(listed).split("\0") if language_of(name)]


def language_of(file: str) -> str | None:
    return LANGUAGES.get(os.path.splitext(file)[1][1:].lower())


def source(file: str) -> str:
    with open(file, encoding="utf-8-sig", errors="replace", newline="\n") as opened:
        return opened.read()


def parse(file: str, text: str) -> SgNode:
    from ast_grep_py import SgRoot

    return SgRoot(text, str(language_of(file))).root()


def span(node: SgNode) -> str:
    start, end = node.range().start, node.range().end
    first, last = start.line + 1, end.line + (end.column > 0)
    return f"{first}-{last}" if last > first else str(first)


def bounded(entries: Iterator[str], most: int, note: str) -> str:
    lines: list[str] = []
    size = 0
    for entry in entries:
        if len(lines) == most or size > MAX_BYTES:
            return "\n".join([*lines, note])
        lines.append(entry)
        size += len(os.fsencode(entry))
    return "\n".join(lines)
