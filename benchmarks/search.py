"""Times grep, find and symbol look-up on 30,000 source files, in a real sandbox.

Run it from a checkout: python -m benchmarks.search
"""

import os
import statistics
import tempfile
import time
from pathlib import Path

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
django.setup()

from agents.extensions.manifest import NoSettings  # noqa: E402
from retinue.core.ids import new_id  # noqa: E402
from runners.extensions.code_search.runtime import CodeSearch  # noqa: E402
from runners.extensions.workspace.runtime import Workspace  # noqa: E402
from runners.loop.interface import Call  # noqa: E402
from tests.runners.sandbox.support import bare_session, open_pool  # noqa: E402

FILES = 30_000
RUNS = 5
# What is asked, and a part of the right answer.
CASES = {
    "grep, a rare word": ("grep", {"pattern": r"Unit29998\b"}, "unit_29998.py:"),
    "grep, a word in every file": ("grep", {"pattern": "shared"}, "more matches"),
    "find, one file": ("find", {"pattern": "unit_29998.*"}, "unit_29998.py"),
    "find, half of the files": ("find", {"pattern": "*.ts"}, "more files"),
    "outline": ("symbols", {"action": "outline", "path": "part_0/unit_2.py"}, "class Unit2"),
    "definition": ("symbols", {"action": "definition", "name": "Unit29998"}, "class Unit29998"),
    "references": ("symbols", {"action": "references", "name": "Unit29996"}, "unit_29998.py:"),
    "references, a name in every file": ("symbols", {"action": "references", "name": "shared"}, "There are more"),
    "definition, a name in every file": ("symbols", {"action": "definition", "name": "shared"}, "def shared"),
}


def generate(folder):
    """Python and TypeScript by turns, about 2 KB each, fifty to a folder."""
    for number in range(FILES):
        if number % 2:
            methods = "".join(
                f"  step{n}(value: number) {{\n    return shared(value + {n});\n  }}\n" for n in range(30)
            )
            name, text = f"unit_{number}.ts", f"export class Unit{number} extends Unit{number + 2} {{\n{methods}}}\n"
        else:
            methods = "".join(f"    def step{n}(self, value):\n        return shared(value + {n})\n" for n in range(30))
            name, text = f"unit_{number}.py", f"class Unit{number}(Unit{abs(number - 2)}):\n{methods}"
        part = folder / f"part_{number // 50}"
        part.mkdir(parents=True, exist_ok=True)
        (part / name).write_text(text)
    (folder / "util.py").write_text("def shared(value):\n    return value\n")


def milliseconds(tool, arguments, expected):
    started = time.perf_counter()
    result = tool.run(Call(new_id(), tool, tool.arguments(**arguments)))
    assert expected in result.text, result.text[:300]
    return (time.perf_counter() - started) * 1000


def main():
    with tempfile.TemporaryDirectory() as data, open_pool(Path(data)) as pool:
        generate(pool.folder_of("search") / "workspace")
        with pool.use(team_id=1, workspace_id="search") as sandbox:
            runtimes = (kind(bare_session(sandbox), NoSettings()) for kind in (Workspace, CodeSearch))
            tools = {tool.name: tool for runtime in runtimes for tool in runtime.tools()}
            print(f"| On {FILES:,} files | Median of {RUNS} |\n|---|---|")
            for label, (name, arguments, expected) in CASES.items():
                times = [milliseconds(tools[name], arguments, expected) for _ in range(RUNS)]
                print(f"| {label} | {statistics.median(times):,.0f} ms |", flush=True)


if __name__ == "__main__":
    main()
