from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agents.extensions.manifest import NoSettings
from retinue.core.ids import new_id
from runners.extensions.workspace.runtime import Workspace
from runners.extensions.workspace.scripts.patch import patched, read_patch
from runners.loop.interface import Call
from runners.sessions.models import Session
from tests.runners.sandbox.support import bare_session, open_sandbox, sh
from tests.servers.model import call, say


def patch(*lines):
    return "\n".join(["*** Begin Patch", *lines, "*** End Patch"])


def updated(data, *lines):
    [change] = read_patch(patch("*** Update File: f", *lines))
    return patched(data, change.hunks, "f")


def tools_of(sandbox, model):
    return {tool.name: tool for tool in Workspace(bare_session(sandbox, model), NoSettings()).tools()}


# Lines that look like the format's own are among them.
TEXTS = st.text("ab +-@*é\t\x0c\u2028", max_size=5) | st.sampled_from(["*** End Patch", "@@", "*** Add File: x"])
SCRIPTS = st.lists(st.tuples(st.sampled_from(" +-"), TEXTS), min_size=1, max_size=12)


@given(SCRIPTS, st.sampled_from(["\n", "\r\n"]), st.sampled_from(["", "\ufeff"]), st.sampled_from(["\n", "\r\n"]))
def test_a_patch_turns_the_old_file_into_the_new_with_its_own_line_ends(script, newline, mark, typed_newline):
    script = [(" ", "first"), *script, ("+", "last")]
    old, new = (mark + "".join(text + newline for sign, text in script if sign != left_out) for left_out in "+-")
    [change] = read_patch(patch("*** Update File: f", "@@", *map("".join, script)).replace("\n", typed_newline))

    assert patched(old.encode(), change.hunks, "f") == new.encode()


HEADINGS = st.sampled_from(["*** Update File: f", "*** Add File: g", "*** Delete File: f", "*** Move to: h"])


@given(st.lists(TEXTS | st.text() | HEADINGS | st.sampled_from(["*** End of File", "@@", "@@ a", "-a", "+c", " b"])))
def test_any_text_is_read_or_refused_in_words(lines):
    try:
        changes = read_patch(patch(*lines))
    except SystemExit as refusal:
        changes, words = [], refusal.code
        assert isinstance(words, str)
    for change in changes:
        with suppress(SystemExit):
            assert isinstance(patched(b"a\nb\n", change.hunks, "f"), bytes)


@pytest.mark.parametrize(
    ("before", "lines", "after"),
    [
        (b"a\nb", ["-b", "+c"], b"a\nc"),
        (b"a\r\nb", [" b", "+c"], b"a\r\nb\r\nc"),
        (b"caf\xe9\nx\xe9\n", [" caf\ufffd", "-x\ufffd", "+y\ufffd"], b"caf\xe9\ny\xe9\n"),
        (b"\ta  \nb\n", [" a", "-b", "+c"], b"\ta  \nc\n"),
        (b"a\n\nb\n", [" a", "", "-b", "+c", ""], b"a\n\nc\n"),
        (b"def f():\n x\ndef g():\n x\n", ["@@ def g():", "- x", "+ y"], b"def f():\n x\ndef g():\n y\n"),
        (b"x\nx\n", ["@@", "-x", "+y", "@@", "-x", "+z"], b"y\nz\n"),
        (b"x\nx\n", ["-x", "+y", "*** End of File"], b"x\ny\n"),
        (b"a\nb\n", ["@@ a", "+new"], b"a\nnew\nb\n"),
        (b"a\n", ["@@ -1,1 +1,1 @@", "-a", "+b"], b"b\n"),
        (b"", ["+a"], b"a\n"),
    ],
)
def test_only_the_lines_asked_change(before, lines, after):
    assert updated(before, *lines) == after


@pytest.mark.parametrize(
    ("lines", "words"),
    [(["-x", "+y"], "both line 1 and line 2"), (["-z"], "not found"), (["@@ z", "-x"], "no line"), (["x"], "Line 3")],
)
def test_a_hunk_that_does_not_fit_once_is_refused(lines, words):
    with pytest.raises(SystemExit, match=words):
        updated(b"x\nx\n", *lines)


def test_a_patch_applies_to_all_files_or_none(tmp_path):
    with open_sandbox(tmp_path) as sandbox:
        tool = tools_of(sandbox, "gpt-5")["apply_patch"]
        sh(sandbox, "echo a > a; echo b > b; chmod 755 b; echo c > c; ln -s a link; echo r > r; chmod 444 r")
        good = ["*** Update File: link", "-a", "+A", "*** Update File: b", "*** Move to: d/b", "-b", "+B"]
        good += ["*** Delete File: c", "*** Add File: new", "+N"]

        def apply(*lines):
            result = tool.run(Call(new_id(), tool, tool.arguments(patch=patch(*lines))))
            return result.is_error, sh(sandbox, "grep -R . | sort | xargs").output.decode().strip()

        for bad in (["*** Update File: r", "-r"], ["*** Add File: a", "+x"], ["*** Delete File: absent"]):
            assert apply(*good, *bad) == (True, "a:a b:b c:c link:a r:r")
        assert apply(*good) == (False, "a:A d/b:B link:A new:N r:r")
        assert sh(sandbox, "test -x d/b -a -L link").succeeded


def test_gpt_models_get_it_in_place_of_edit(settings, model, worker, api, client_as, team):
    assert [name for name in ("openai/gpt-5.1", "claude-opus") if "edit" in tools_of(None, name)] == ["claude-opus"]
    settings.RETINUE_ENVIRONMENT |= {"RETINUE_MODEL": "openai-compatible/gpt-5"}
    add = call("apply_patch", patch=patch("*** Add File: a.txt", "+hello"))
    delete = call("apply_patch", patch=patch("*** Delete File: a.txt"))
    model.script("go", add, call("read", path="a.txt"), say("Added."), delete)
    session = api.run("go")["id"]

    assert ">Patch<" in client_as("owner").get(f"/t/{team.slug}/sessions/{session}/").text
    assert [result["text"] for result in api.results(session)] == ["Added a.txt.", "hello\n"]
    assert "edit" not in model.requests[0].tool_names

    row = Session.unscoped.filter(pk=session)
    row.update(model_choice=row.get().model_choice | {"name": "scripted"})
    api.message(session, "Delete it.")
    api.wait(session)
    assert api.results(session)[-1]["text"] == "Deleted a.txt."
