import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runners.extensions.output_trimming.commands import is_report
from runners.extensions.output_trimming.folding import trimmed
from tests.servers.model import call

LOGS = Path(__file__).with_name("logs")
NODE = ["discount", "checkout", "cart.test.js:4:", "cart.test.js:5:32", "the coupon was ignored", "is not iterable"]
MUST_STAY = {
    "pytest-failing": [
        *("test_discount", "test_cart.py:9: AssertionError", "{'tax': 9} != {'tax': 8}", "applying the coupon"),
        *("test_checkout", "test_cart.py:13: ConnectionError", "the database is not running"),
        *("test_label[PASSED] FAILED", "unknown label ok", "test_cart.py:20", "3 failed, 120 passed, 1 error"),
    ],
    "pytest-passing": ["120 passed, 4 deselected"],
    "npm-tap": [*NODE, "# pass 120", "# fail 2"],
    "npm-spec": [*NODE, "pass 120", "fail 2"],
    "npm-install": ["added 30 packages"],
    "cargo-build": ["error[E0308]: mismatched types", "--> src/lib.rs:1:25", "found `&str`", "could not compile"],
    "cargo-test": ["discount ... FAILED", "src/lib.rs:121:", "the coupon was ignored", "120 passed; 1 failed"],
    "git-commit": ["Add the modules", "120 files changed"],
    "git-clone": ["Cloning into 'copy'"],
    "git-pull": ["Fast-forward", "240 files changed"],
    "git-conflict": ["CONFLICT (content): Merge conflict in src/module_7.py", "Automatic merge failed"],
}


@pytest.mark.parametrize("name", MUST_STAY)
def test_real_logs_lose_most_of_their_bytes_and_none_of_their_failures(name):
    command, _, log = (LOGS / f"{name}.log").read_bytes().decode().partition("\n")

    short = trimmed(log)

    assert is_report(command)
    assert len(short.encode()) <= 0.4 * len(log.encode())
    assert [text for text in MUST_STAY[name] if text not in short] == []


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("cd app && CI=1 timeout 60 .venv/bin/python -m pytest -q 2>&1 | tail -n 300", True),
        ("source .venv/bin/activate\nuv run pytest -k 'a; cat b'", True),
        ("git add . && git commit -m 'Two\nlines'", True),
        ("npx vitest run || true", True),
        ("cat pytest.log", False),
        ("cat a.txt; pytest", False),
        ("pytest && git diff", False),
        ("git show HEAD:log.txt", False),
        ("git log --stat", False),
        ("cargo run", False),
        ("grep -r 'npm test' .", False),
        ("makemessages", False),
        ("pytest 'unclosed", False),
    ],
)
def test_only_reports_are_trimmed(command, expected):
    assert is_report(command) == expected


@given(
    st.lists(st.sampled_from(["a.py::t PASSED", "✔ fine", "", "same", "10%\r100%", "\x1b[32m", "failures:"])), st.data()
)
def test_an_unfamiliar_line_survives_wherever_it_stands(lines, data):
    message = data.draw(st.from_regex(r"\Aboom: [!-~茶]{1,30}\Z"))
    lines.insert(data.draw(st.integers(0, len(lines))), message)

    assert message in trimmed(data.draw(st.sampled_from(["\n", "\r\n", "\r"])).join(lines))


def test_what_a_failure_printed_is_never_folded():
    printed = "=== FAILURES ===\n✔ one\n✔ two\n✔ three\n"

    assert trimmed(printed) == printed


def test_a_failure_in_the_middle_of_a_long_log_reaches_the_model_and_the_file_is_whole(api, worker, model):
    passes = "seq -f 'a.py::test_%g PASSED' 3000"
    makefile = f"all:\n\t@{passes}; echo 'a.py::test_lost FAILED'; {passes}; exit 1\n"

    def saved(request):
        return call("bash", command=f"grep -c PASSED {re.search(r'/tmp/output/[0-9a-z.]+', request.results[-1])[0]}")

    exact = call("bash", command="seq -f 'a.py::test_%g PASSED' 100")
    model.script("Go", call("write", path="Makefile", content=makefile), call("bash", command="make"), saved, exact)

    _, made, counted, read = api.results(api.run("Go")["id"])

    assert "[3,000 lines of passing tests]\na.py::test_lost FAILED\n" in made["text"]
    assert (made["is_error"], made["details"]["exit_code"], counted["text"]) == (True, 2, "6000\n")
    assert made["text"].endswith("[Exit code 2.]")
    assert read["text"].count("PASSED") == 100
    assert 29_000 < api.get("/savings").json()["measured"][1]["amount"] < 30_200


def test_a_jobs_output_is_trimmed_if_its_command_is_a_report(api, worker, model):
    script = "until [ -e go ]; do sleep 0.02; done; seq -f 'a.py::test_%g PASSED' 100"
    model.script(
        "Go",
        call("write", path="Makefile", content=f"all:\n\t@{script}\n"),
        call("job", action="start", command="make"),
        call("bash", command="make", timeout=0.05),
        call("job", action="start", command=script),
        call("bash", command="touch go"),
        *(call("job", action="wait", id=number) for number in (1, 2, 3)),
    )

    started, timed_out, exact = (each["text"] for each in api.results(api.run("Go")["id"])[-3:])

    assert started.endswith("[100 lines of passing tests]\n[Job 1 has ended. Exit code 0.]")
    assert "[100 lines of passing tests]" in timed_out
    assert exact.count("PASSED") == 100
