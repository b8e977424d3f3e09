import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from retinue.core.text import storable
from runners.extensions.workspace.scripts.files import replace

pieces = st.sampled_from([b"a", b"b ", b"\n", b"\r\n", b"\xe9", b"\xff", b"\0", b"\x0c", b"\\1", "茶\u2028".encode()])
untidy = st.lists(pieces, max_size=12).map(b"".join)
lines = st.text("ab \n", max_size=12)


def as_read(data):
    return storable(data.decode(errors="surrogateescape")).replace("\r\n", "\n")


@given(st.binary(), st.binary(), st.text(st.characters(codec="utf-8", exclude_characters="\r\n")))
def test_bytes_around_an_edit_never_change(before, after, new):
    assume(new != "<old>" and b"<old>" not in before + after)

    assert replace(before + b"<old>" + after, "<old>", new, False)[0] == before + new.encode() + after


@given(untidy, untidy)
def test_context_copied_from_read_keeps_its_bytes(before, after):
    data = before + b"<old>" + after
    old = as_read(data)

    assert replace(data, old, old.replace("<old>", "<new>"), False)[0] == before + b"<new>" + after


@given(lines, lines, lines, lines)
def test_a_crlf_file_is_edited_as_its_lf_twin_is(before, old, new, after):
    text = f"{before}<{old}>{after}\n"
    expected = f"{before}{new}{after}\n"

    assert replace(text.replace("\n", "\r\n").encode(), f"<{old}>", new, False)[0].decode() == expected.replace(
        "\n", "\r\n"
    )


@pytest.mark.parametrize(
    ("data", "old", "new", "expected"),
    [
        (b"a\r\nb\r\n", "\nb", "\nc\nd", b"a\r\nc\r\nd\r\n"),
        (b"a\r\nb\r\n", "a\r\nb", "a\nb", b"a\nb\r\n"),
        (b"a\nb\n", "a\r\nb", "c\r\nd", b"c\nd\n"),
        (b"a\rb\r", "a\rb", "a\rc", b"a\rc\r"),
        (b"caf\xe9\n", "caf\ufffd", "tea", b"tea\n"),
    ],
)
def test_line_ends_and_odd_bytes(data, old, new, expected):
    assert replace(data, old, new, False)[0] == expected


def test_replace_all_follows_each_line():
    assert replace(b"x\r\nx\n", "x", "y\nz", True) == (b"y\r\nz\r\ny\nz\n", 2, 1)


@pytest.mark.parametrize(
    ("data", "old", "new", "cause"),
    [
        (b"aaa", "aa", "b", "more than once"),
        (b"\xe9 \xe8", "\ufffd \ufffd", "\ufffd", "not UTF-8"),
        (b"a", "a", "a", "same"),
    ],
)
def test_an_unclear_edit_is_refused(data, old, new, cause):
    with pytest.raises(SystemExit, match=cause):
        replace(data, old, new, False)
