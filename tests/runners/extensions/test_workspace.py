import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from agents.extensions.manifest import Circumstances, NoSettings
from retinue.core.ids import new_id
from runners.extensions.workspace import manifest
from runners.extensions.workspace.runtime import Workspace
from runners.loop.interface import Call
from runners.sandbox import SandboxError
from tests.runners.sandbox.support import bare_session, open_sandbox, sh


@pytest.fixture(scope="module")
def sandbox(tmp_path_factory):
    with open_sandbox(tmp_path_factory.mktemp("data")) as sandbox:
        yield sandbox


@pytest.fixture
def use(sandbox):
    sh(sandbox, "find . -mindepth 1 -delete")
    tools = {tool.name: tool for tool in Workspace(bare_session(sandbox), NoSettings()).tools()}

    def use(name, key=None, **arguments):
        return tools[name].run(Call(key or new_id(), tools[name], tools[name].arguments(**arguments)))

    return use


@pytest.fixture
def project(use):
    script = r"""
        mkdir -p src/deep 'src/[id]' node_modules/left lib && git init -q lib
        printf 'node_modules/\n*.log\n' > .gitignore; echo out.py > lib/.gitignore
        for f in top.py src/a.py src/deep/b.ts 'src/[id]/茶 x.tsx' src/x.log node_modules/left/c.py lib/d.py lib/out.py
        do echo needle > "$f"; done
    """
    assert not use("bash", command=script).is_error


def test_the_manifest_is_cheap_and_names_the_fix():
    heavy = "import sys, runners.extensions.workspace; sys.exit('runners.sandbox' in sys.modules)"

    assert subprocess.run([sys.executable, "-c", heavy], check=False).returncode == 0
    assert manifest.unavailable(Circumstances(1, {"sandbox": "Install it."})) == "Install it."
    assert manifest.unavailable(Circumstances(1, {})) is None


def test_the_tools_are_declared_and_small():
    tools = Workspace(bare_session(None), NoSettings()).tools()
    schemas = [{"name": t.name, "description": t.description, "schema": t.arguments.model_json_schema()} for t in tools]

    assert tuple(tool.name for tool in tools) == tuple(name for name in manifest.tools if name != "apply_patch")
    assert [tool.name for tool in tools if tool.only_reads] == ["read", "grep", "find"]
    assert len(json.dumps(schemas)) < 3000


def test_bash_reports_output_and_failure(use):
    failed = use("bash", command="echo oops >&2; exit 2")

    assert (failed.text, failed.is_error, failed.details["exit_code"]) == ("oops\n[Exit code 2.]", True, 2)
    assert use("bash", command="printf %2000s").text == " " * 2000
    assert use("bash", command="true").text == "[No output.]"
    assert use("bash", command="echo so far; sleep 60", timeout=0.3).text.startswith("so far\n[Timed out after 0.3")


def test_bash_output_is_bounded_and_storable(use):
    text = use("bash", command="seq 1000000").text

    assert (text[:2], text[-8:], "bytes left out" in text, len(text) < 31_000) == ("1\n", "1000000\n", True, True)
    assert use("bash", command=r"printf 'a\0b\xff\xed\xa0\x80茶'").text == "a\ufffdb" + "\ufffd" * 4 + "茶"


def test_bash_takes_a_very_long_command_and_refuses_a_nul(use):
    assert use("bash", command=f"wc -c <<'END'\n{'x' * 300_000}\nEND").text == "300001\n"
    assert "NUL" in use("bash", command="echo \0").text


def test_only_reads_can_be_repeated(use):
    use("write", key="w", path="a", content="one")

    with pytest.raises(SandboxError, match="already been run"):
        use("write", key="w", path="a", content="two")
    assert [use("read", key="r", path="a").text for _ in range(2)] == ["one", "one"]


@pytest.mark.parametrize("path", ["new/deep/-茶 $(x).txt", "/tmp/a", "~/a"])
def test_what_is_written_is_read_back(use, path):
    assert not use("write", path=path, content="é\n\tb").is_error
    assert use("read", path=path).text == "é\n\tb"


def test_read_pages_through_long_files_and_lines(use):
    use("bash", command="seq 5000 > many; printf '%200000s\nnext' > wide; printf '%30000s\n' a b > two; touch empty")

    assert use("read", path="many").text.endswith("\n2000\n[Lines 1-2000. Continue with offset=2001.]")
    assert use("read", path="many", offset=4999, limit=2).text == "4999\n5000\n"
    assert "which has 5000 lines" in use("read", path="many", offset=5001).text
    assert use("read", path="two").text.endswith("a\n[Lines 1-1. Continue with offset=2.]")
    assert "Line 1 is cut" in use("read", path="wide").text
    assert use("read", path="wide", offset=2).text == "next"
    assert use("read", path="empty").text == "[The file is empty.]"


@pytest.mark.parametrize(
    ("tool", "arguments", "cause"),
    [
        ("read", {"path": "missing"}, "missing: No such file"),
        ("read", {"path": "."}, "is a folder"),
        ("read", {"path": "pipe"}, "not a regular file"),
        ("read", {"path": "/dev/zero"}, "not a regular file"),
        ("read", {"path": "/bin/bash"}, "binary"),
        ("read", {"path": "wide"}, "UTF-16"),
        ("read", {"path": "a\0"}, "null"),
        ("write", {"path": "/usr/x", "content": ""}, "Read-only file system"),
        ("write", {"path": "pipe", "content": ""}, "special file"),
        ("write", {"path": "locked", "content": ""}, "read-only"),
        ("write", {"path": "text/x", "content": ""}, "text is a file"),
        ("edit", {"path": "text", "old_text": "z", "new_text": "y"}, "not found"),
        ("edit", {"path": "text", "old_text": "a b", "new_text": "y"}, "spaces, tabs"),
        ("edit", {"path": "text", "old_text": "a", "new_text": "y"}, "lines 1 and 2"),
        ("grep", {"pattern": "f("}, "missing closing parenthesis"),
        ("grep", {"pattern": "a", "path": "missing"}, "No such file"),
        ("find", {"pattern": "*.{a"}, "not a valid glob"),
    ],
)
def test_errors_name_their_cause(use, tool, arguments, cause):
    use("bash", command=r"mkfifo pipe; printf 'a\tb\na' > text; printf '\xff\xfea\0' > wide; touch locked; chmod -w l*")

    result = use(tool, **arguments)

    assert result.is_error
    assert cause in result.text
    assert use("read", path="text").text == "a\tb\na"


def test_an_edit_of_what_was_read_keeps_every_other_byte_the_mode_and_links(use, sandbox):
    sh(sandbox, "cat > real; chmod 751 real; ln -s real link", stdin=b"\xef\xbb\xbfcaf\xe9 = 1\r\nb\0\nc\r\nend")
    shown = use("read", path="link").text

    assert not use("edit", path="link", old_text=shown, new_text=shown.replace("1", "2") + "\nmore").is_error
    assert sh(sandbox, "cat real").output == b"\xef\xbb\xbfcaf\xe9 = 2\r\nb\0\nc\r\nend\r\nmore"
    assert sh(sandbox, "stat -c %a real; readlink link; ls -A").output == b"751\nreal\nlink\nreal\n"


def test_edits_at_the_same_time_all_land(use):
    use("write", path="a", content="abcdef")
    with ThreadPoolExecutor(6) as threads:
        list(threads.map(lambda letter: use("edit", path="a", old_text=letter, new_text=letter.upper()), "abcdef"))

    assert use("read", path="a").text == "ABCDEF"


@pytest.mark.usefixtures("project")
@pytest.mark.parametrize("repository", [False, True])
@pytest.mark.parametrize(
    ("glob", "path", "files"),
    [
        ("*.py", ".", ["lib/d.py", "src/a.py", "top.py"]),
        ("./*.py", "", ["top.py"]),
        ("src/**/*.{ts,tsx}", ".", ["src/[id]/茶 x.tsx", "src/deep/b.ts"]),
        ("/project/src/*", ".", ["src/a.py"]),
        ("*", "src", ["src/[id]/茶 x.tsx", "src/a.py", "src/deep/b.ts"]),
        ("[id]/*", "/project/src/[id]", ["src/[id]/茶 x.tsx"]),
        ("src/*.py", "src", ["src/a.py"]),
        ("deep/", ".", ["src/deep/b.ts"]),
        ("{top,lib/[a-d]}.p?", ".", ["lib/d.py", "top.py"]),
        ("*.tsx", "src/[id]/茶 x.tsx", ["src/[id]/茶 x.tsx"]),
        ("*.py", "lib", ["lib/d.py"]),
        ("*", "node_modules/left", ["node_modules/left/c.py"]),
        ("*", "src/x.log", ["src/x.log"]),
    ],
)
def test_find_and_grep_cover_the_same_files(use, repository, glob, path, files):
    if repository:
        use("bash", command="git init -q && git add src")

    assert use("find", pattern=glob, path=path).text.splitlines() == files
    assert use("grep", pattern="needle", glob=glob, path=path).text.splitlines() == [f"{f}:1:needle" for f in files]


def test_grep_copes_with_untidy_files(use):
    use("bash", command=r"printf 'End\r\n' > crlf; printf '\xe9 end\n' > latin; printf '%9000s end%9000s' > wide")
    use("bash", command=r"printf '\xef\xbb\xbf-É\n' > bom; mkfifo pipe")

    assert use("grep", pattern="end$", ignore_case=True).text == "crlf:1:End\nlatin:1:\ufffd end"
    assert use("grep", pattern="^-é", ignore_case=True).text == "bom:1:-É"
    assert len(use("grep", pattern=r"\bend\b", path="wide").text) < 400
    assert use("grep", pattern="absent").text == "No matches."


def test_searches_are_bounded(use):
    use("bash", command="for i in {1..300}; do echo x > $i; done")

    assert use("find", pattern="*").text.endswith("[100 more files. Narrow the pattern or path.]")
    assert len(use("grep", pattern="x").text.splitlines()) == 201


def test_a_tracked_file_is_searched_even_if_gitignore_lists_it(use, project):
    use("bash", command="git init -q && cp src/x.log src/gone.log && git add -f src/*.log && rm src/gone.log")

    assert use("find", pattern="*.log").text == "src/x.log"
    assert use("grep", pattern="needle", glob="*.log", path="src").text == "src/x.log:1:needle"
    assert use("grep", pattern="needle", glob="*.log", path="lib").text == "No matches."
