import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from retinue.core.frontmatter import FrontMatterError, read_document
from retinue.core.text import storable

CLEAN = "---\nname: tidy\ndescription: Tidies logs.\n---\n\n# Tidy\n\n---\n\nGo.\n"

words = st.text(st.characters(categories=["L", "N"]), min_size=1, max_size=8)
sentences = st.lists(words, min_size=1, max_size=5).map(" ".join)


def fields(front_matter):
    return read_document(f"---\n{front_matter}\n---\n").fields


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\n \n" + CLEAN,
        CLEAN.replace("---\n", "--- \t\n", 2),
        CLEAN.replace("logs.\n---", "logs.\n..."),
        CLEAN.replace("name", "Name").replace("description", "DESCRIPTION"),
        CLEAN.replace("name", "  name").replace("description", "  description"),
    ],
)
def test_a_file_as_editors_save_it_reads_as_the_clean_one(text):
    assert read_document(text) == read_document(CLEAN)


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("|\n  One.\n  Two.", "One.\nTwo."),
        (">-\n  One\n  two.", "One two."),
        ("One\n  two.", "One two."),
        ('"One\n  two."', "One two."),
        ("'It''s' # a comment", "It's"),
        ("1.10", "1.10"),
        ("no", "no"),
        ("2026-01-01", "2026-01-01"),
        ("[茶, b]", "[茶, b]"),
        ("Fixes 茶 issue #12 for good", "Fixes 茶 issue #12 for good"),
        ("#1 tool", "#1 tool"),
        ("!important text", "!important text"),
        ("!!python/object/apply:os.getcwd []", "!!python/object/apply:os.getcwd []"),
        ("Tidy logs: weekly", "Tidy logs: weekly"),
        ("Use when: asked\n  or told", "Use when: asked or told"),
        ("`tidy` runs", "`tidy` runs"),
        ('"Say "hi" twice"', 'Say "hi" twice'),
        ("*Bold* claim", "*Bold* claim"),
        ("*unknown", "*unknown"),
        ("a\0b", "a\ufffdb"),
    ],
)
def test_a_value_is_the_text_that_its_author_meant(written, read):
    assert fields(f"description: {written}\nname: x") == {"description": read, "name": "x"}


@pytest.mark.parametrize("broken", ["hint: [a] [b]", "tags: [@a, b]", "tools: - a\n  - b", "x: `a`", "\tbad"])
def test_a_broken_key_leaves_the_others_readable(broken):
    document = read_document(f"---\n{broken}\nname: 'x'\ndescription: >\n  One\n  two.\n---\n")

    assert (document.fields["name"], document.fields["description"]) == ("x", "One two.")
    assert "not valid YAML" in document.warnings[0]


@pytest.mark.parametrize("text", [f"```skill\n{CLEAN}```\n", "```yaml\n" + CLEAN.replace("---\n\n#", "---\n```\n#")])
def test_a_code_fence_is_unwrapped(text):
    document, clean = read_document(text), read_document(CLEAN)

    assert (document.fields, document.body) == (clean.fields, clean.body)
    assert "code fence" in document.warnings[0]


def test_a_repeated_key_keeps_its_last_value_and_warns():
    document = read_document("---\nname: a\nname: b\n---\n")

    assert document.fields == {"name": "b"}
    assert "repeated" in document.warnings[0]


def test_a_small_alias_is_resolved():
    assert fields("a: &text Shared.\nb: *text") == {"a": "Shared.", "b": "Shared."}


@pytest.mark.parametrize(("value", "on"), [("true", True), ("'True'", True), ("yes # why", True), ("false", False)])
def test_flags(value, on):
    assert read_document(f"---\nhidden: {value}\n---\n").flag("hidden") is on


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("# Title\n\n---\nname: x\n---\n", "no front matter"),
        ("---\nname: x\n", "never ends"),
        (f"---\nname: {'茶' * 11_000}\n---\n", "over 32 KiB"),
        ("---\na: " + "[" * 99 + "]" * 99 + "\n---\n", "nested"),
        ("---\na: &a [*a]\n---\n", "aliases"),
        (
            "---\na0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(99)) + "---\n",
            "aliases",
        ),
    ],
    ids=lambda value: value[:16],
)
def test_a_refusal_names_its_cause(text, cause):
    with pytest.raises(FrontMatterError, match=cause):
        read_document(text)


@given(
    st.dictionaries(st.sampled_from(["name", "description", "model"]), st.text().map(storable), min_size=1),
    st.sampled_from([None, '"', "|", ">"]),
    st.booleans(),
)
def test_whatever_a_yaml_writer_writes_is_read_back(values, style, allow_unicode):
    written = yaml.safe_dump(values, default_style=style, allow_unicode=allow_unicode).removesuffix("...\n")

    document = read_document(f"---\n{written}---\nBody")

    assert document.fields == {key: value.strip() for key, value in values.items()}
    assert (document.body, document.warnings) == ("Body", ())


@given(sentences, st.sampled_from([": ", " #", ", ", " [", " - ", ' "']), sentences, st.sampled_from(["\n", "\r\n"]))
def test_an_unquoted_sentence_is_read_whole(first, mark, second, line_end):
    text = f"---\nname: {second}\ndescription: {first}{mark}{second}\n---\n".replace("\n", line_end)

    assert read_document(text).fields == {"name": second, "description": first + mark + second}


PIECES = st.sampled_from([*"[]{}:,&*!|>#'\"\\?%@\n\t\0\x85\ufeff\ud800a ", "- ", "name: ", "\\ud800", "\n  "])
VALUES = st.sampled_from(["!!int ", "!!binary ", "!!timestamp ", "2027-13-45", "0x_", "<<: ", "&a ", "*a", "\r", "---"])


@given(st.lists(PIECES) | st.lists(PIECES | VALUES | st.text()))
def test_any_front_matter_gives_storable_text_or_a_reason(pieces):
    text = f"---\n{''.join(pieces)}\n---\n"
    try:
        read = [*read_document(text).fields.values()]
    except FrontMatterError as error:
        read = [str(error)]

    assert read == [storable(each) for each in read]
