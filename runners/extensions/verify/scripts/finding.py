"""Runs inside the sandbox: finds a project's checks. It runs no project code."""

import json
import re
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path

MAX_PARSED = 500
# Files in these are often broken on purpose.
_NOT_CODE = re.compile(r"(^|/)(_*fixtures?_*|test_?data|templates?|snapshots?)/|\{\{")
_PARSE_PYTHON = "import ast, os, sys\nfor f in filter(os.path.isfile, sys.argv[1:]): ast.parse(open(f, 'rb').read(), f)"
_NODE_RUNNERS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}


def discover(changed: list[str]) -> str:
    """JSON: the syntax checks by name, the commands that check types and run tests, and those missing."""
    venv = next((f"{name}/bin/" for name in (".venv", "venv") if Path(name, "bin/python").exists()), "")
    python = f"{venv}python" if venv else "python3"
    own = [*types(venv), *tests(venv, python)]
    if "test" in targets() and not any(kind == "tests" and installed(command) for kind, command in own):
        own = [*types(venv), ("tests", "make test")]
    commands = [command for _, command in own if installed(command)]
    # Types alone must not pass for verified where there are tests that cannot run.
    missing = [command for kind, command in own if kind == "tests" and command not in commands] if commands else []
    return json.dumps({"syntax": dict(syntax(changed, python)), "commands": commands, "missing": missing})


def installed(command: str) -> bool:
    return bool(shutil.which(command.split()[0]))


def syntax(changed: list[str], python: str) -> Iterator[tuple[str, str]]:
    each = 'for f in {files}; do [ ! -f "$f" ] || %s "$f" || exit; done'
    for name, suffixes, program, command in (
        ("Shell syntax", (".sh", ".bash"), "bash", each % "bash -O extglob -n"),
        ("Python syntax", (".py",), python, f"{python} -I -c {shlex.quote(_PARSE_PYTHON)} {{files}}"),
        # Not .js, which may hold JSX.
        ("JavaScript syntax", (".mjs", ".cjs"), "node", each % "node --check"),
    ):
        files = [f"./{path}" for path in changed if path.endswith(suffixes) and not _NOT_CODE.search(path)]
        if files and shutil.which(program):
            yield name, command.replace("{files}", shlex.join(files[:MAX_PARSED]))


def types(venv: str) -> Iterator[tuple[str, str]]:
    settings = text("pyproject.toml", "setup.cfg", "mypy.ini", ".mypy.ini")
    if re.search(r"^\[(tool\.)?mypy\]", settings, re.MULTILINE):
        names_files = re.search(
            r"^\[(tool\.)?mypy\](\n(?!\[).*)*?\n(files|packages|modules) *=", settings, re.MULTILINE
        )
        yield "types", f"{venv}mypy" if names_files else f"{venv}mypy ."
    if script := next((name for name in ("typecheck", "type-check", "check-types") if name in scripts()), None):
        yield "types", f"{node_runner()} run {script}"
    elif Path("tsconfig.json").exists():
        yield "types", "node_modules/.bin/tsc --noEmit"
    if Path("go.mod").exists():
        yield "types", "go vet ./..."
    if Path("Cargo.toml").exists():
        yield "types", "cargo check --all-targets"


def tests(venv: str, python: str) -> Iterator[tuple[str, str]]:
    patterns = ("test_*.py", "*_test.py", "tests.py", "test/**/test*.py", "tests/**/test*.py", "*/tests/test*.py")
    if first := next((file for pattern in patterns for file in Path().glob(pattern)), None):
        wants_pytest = "pytest" in text("pyproject.toml", "setup.cfg", "tox.ini") or Path("pytest.ini").exists()
        if Path("manage.py").exists() and not wants_pytest:
            yield "tests", f"{python} manage.py test"
        # With nothing to run, unittest would succeed.
        elif shutil.which(f"{venv}pytest") or wants_pytest or not is_unittest(first):
            yield "tests", f"{venv}pytest -q"
        else:
            is_found = all((folder / "__init__.py").exists() for folder in first.parents[:-1])
            start = "" if is_found else f" discover -s {shlex.quote(str(first.parent))}"
            yield "tests", f"{python} -m unittest{start}"
    if "no test specified" not in str(scripts().get("test", "no test specified")):
        yield "tests", f"{node_runner()} run test"
    for marker, command in (
        ("go.mod", "go test ./..."),
        ("Cargo.toml", "cargo test"),
        ("pom.xml", "mvn -B -q test"),
        ("gradlew", "./gradlew test"),
    ):
        if Path(marker).exists():
            yield "tests", command


def is_unittest(file: Path) -> bool:
    return file.name.startswith("test") and "TestCase" in text(str(file))


def text(*files: str) -> str:
    return "\n".join(Path(file).read_text("utf-8-sig", "replace") for file in files if Path(file).is_file())


def scripts() -> dict[str, object]:
    try:
        return dict(json.loads(text("package.json") or "{}").get("scripts", {}))
    except ValueError, TypeError, AttributeError:
        return {"test": ""}  # so that the runner reports the broken file


def node_runner() -> str:
    return next((name for lock, name in _NODE_RUNNERS.items() if Path(lock).exists() and shutil.which(name)), "npm")


def targets() -> list[str]:
    return re.findall(r"^([\w-]+) *:(?!=)", text("Makefile", "makefile"), re.MULTILINE)
