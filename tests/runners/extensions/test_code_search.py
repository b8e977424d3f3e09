import subprocess
import sys

import pytest

from agents.extensions.manifest import NoSettings
from retinue.core.ids import new_id
from runners.extensions.code_search import script
from runners.extensions.code_search.runtime import CodeSearch
from runners.loop.interface import Call
from tests.runners.sandbox.support import bare_session, open_sandbox, sh

# Each defines Cart on its first line and total on its second, and uses total on its last.
SAMPLES = {
    "py": "class Cart:\n  def total(self): return 'total' # total\nCart().total()",
    "js": "class Cart {\n  total() { return 'total' } } // total\nnew Cart().total()",
    "jsx": "function Cart() {}\nconst total = () => <a/>\ntotal()",
    "ts": "interface Cart {\n  total(): number }\ncart.total()",
    "tsx": "type Cart = {}\nexport function total() { return <a/> }\ntotal()",
    "go": "type Cart struct{}\nfunc (c Cart) total() int { return 1 }\nfunc main() { c.total() }",
    "rs": "struct Cart;\nimpl Cart { fn total(&self) {} }\nfn main() { Cart.total(); }",
    "java": "class Cart {\n  int total() { return 1; }\n  void go() { total(); } }",
    "cs": "class Cart {\n  int total() { return 1; }\n  void Go() { total(); } }",
    "c": "struct Cart { int n; };\nint *total(struct Cart *c) { return 0; }\nint main() { total(0); }",
    "cpp": "class Cart {};\nint &Cart::total() { return n; }\nint main() { c.total(); }",
    "rb": "class Cart\n  def total; end end\nCart.new.total",
    "php": "<?php class Cart {\n  function total() {} }\n$c->total();",
    "kt": "class Cart {\n  fun total(): Int = 1\n}\nfun main() { Cart().total() }",
    "swift": "class Cart {\n  func total() -> Int { return 1 }\n}\nCart().total()",
    "scala": "class Cart {\n  def total(): Int = 1\n  def go() = total() }",
    "lua": "function Cart() end\nfunction M.total() end\nM.total()",
    "sh": "Cart() { :; }\ntotal() { :; }\ntotal",
}


@pytest.mark.parametrize("suffix", SAMPLES)
def test_each_language_tells_definitions_from_uses(suffix, tmp_path):
    file = tmp_path / f"cart.{suffix}"
    file.write_text(SAMPLES[suffix] + "\n")

    def lines(word, only_definitions):
        found = script.uses([str(file)], word, [], only_definitions=only_definitions)
        return [int(each.split(":")[1].split("-")[0]) for each in found]

    assert (lines("Cart", True), lines("total", True)) == ([1], [2])
    assert lines("total", False) == [SAMPLES[suffix].count("\n") + 1]
    assert {"1", "2"} <= {line.split()[0].split("-")[0] for line in script.outline(str(file)).splitlines()}


def test_answers_follow_edits_and_name_what_is_wrong(tmp_path):
    with open_sandbox(tmp_path) as sandbox:
        [tool] = CodeSearch(bare_session(sandbox), NoSettings()).tools()

        def ask(action, **arguments):
            return tool.run(Call(new_id(), tool, tool.arguments(action=action, **arguments))).text

        source = "\ufeffRATE = 2\r\nclass Cart:\r\n  def größe(self):\r\n    local = 1\r\ndef größe(): pass\r\n"
        sh(sandbox, "tee cart.py > ignored.py; echo ignored.py > .gitignore", stdin=source.encode())

        assert ask("outline", path="cart.py") == (
            "1 RATE = 2\n2-4 class Cart:\n  3-4 def größe(self):\n5 def größe(): pass"
        )
        assert ask("definition", name=" Cart.größe() ") == "cart.py:3-4:def größe(self):"
        assert ask("references", name="RATE").startswith("No references")
        sh(sandbox, "echo 'print(RATE)' > use.py")
        assert ask("references", name="RATE") == "use.py:1:print(RATE)"
        assert "not a file" in ask("outline")
        assert "No such file" in ask("outline", path="absent.py")
        assert "Use read or grep" in ask("outline", path=".gitignore")
        assert "`name`" in ask("definition")


def test_the_server_does_not_import_the_parser():
    code = "import django, sys; django.setup(); import runners.extensions.code_search.runtime; "
    assert not subprocess.run([sys.executable, "-c", code + "sys.exit('ast_grep_py' in sys.modules)"]).returncode
