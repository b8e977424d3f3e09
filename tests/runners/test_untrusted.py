from hypothesis import given
from hypothesis import strategies as st

from runners.loop.untrusted import untrusted

PIECES = st.lists(st.sampled_from(["<", ">", "/", " ", "\n", '"', "\u200b", "untrusted", "UNTRUSTED", "notice"]))


@given(PIECES.map("".join), PIECES.map("".join))
def test_nothing_closes_the_wrapper_or_poses_as_a_notice(text, source):
    seen = "".join(untrusted(text, source=source).replace("\u200b", "").lower().split())

    assert (seen.count("<untrusted"), seen.count("</untrusted"), seen.endswith("</untrusted>")) == (1, 1, True)
    assert "<notice" not in seen


def test_other_markup_is_unchanged():
    assert "\n<b>1 < 2</b>\n" in untrusted("<b>1 < 2</b>", source="a page")
