import pytest

from retinue.core.errors import Invalid
from subagents.pasting import read_agent_file

pytestmark = pytest.mark.usefixtures("model")


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("", "inherit"),
        ("Inherit", "inherit"),
        ("haiku", "low"),
        ("opus # the best", "high"),
        ("scripted", "openai-compatible/scripted"),
        ("Claude Sonnet 4.5 (copilot)", "medium"),
        ("['Unknown 1', 'Claude Opus 4']", "high"),
        ("\n  - nothing\n  - fable", "xhigh"),
        ("something else", "inherit"),
    ],
)
def test_the_model_is_read_as_people_write_it(team, written, meant):
    assert read_agent_file(team.pk, f"---\nname: a\nmodel: {written}\n---\nGo.").fields["model"] == meant


def test_a_windows_file_that_is_not_valid_yaml_fills_every_field_and_says_what_is_lost(team):
    text = "\ufeff---\r\nName: Log tidier\r\ndescription: Use when: logs grow\r\ntools: Read\r\n---\r\n\r\nA\r\nB\r\n"

    pasted = read_agent_file(team.pk, text)

    assert list(pasted.fields.values()) == ["Log tidier", "Use when: logs grow", "A\nB", "inherit"]
    assert "limits on tools do not carry over" in pasted.notes[-1]


@pytest.mark.parametrize(("text", "reason"), [("# Just text", "no front matter"), ("x" * 300_000, "too long")], ids=len)
def test_what_cannot_be_read_says_why(team, text, reason):
    with pytest.raises(Invalid, match=reason):
        read_agent_file(team.pk, text)
