import re
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from retinue.core.errors import Invalid
from retinue.core.github_address import Address, read_address, read_ref

FORMS = [
    "{}",
    "{}.git",
    "{}/",
    "/{}",
    "github.com/{}",
    "github:{}",
    "HTTPS://WWW.GitHub.com/{}.git/",
    "https://github.com/{}?tab=readme-ov-file#usage",
    "https://github.com/{}/issues/3",
    "https://owner:secret@github.com/{}.git",
    "git@github.com:{}.git",
    "ssh://git@ssh.github.com:443/{}.git",
    "git+https://github.com/{}",
    "git clone https://github.com/{}.git",
    "gh repo clone {}",
    "<https://github.com/{}>",
    "https://code.example.com:8443/git/{}.git",
    "code.example.com:8443/git/{}",
    "git@code.example.com:{}",
]

owners = st.from_regex(r"[A-Za-z0-9][A-Za-z0-9-]{0,12}", fullmatch=True)
names = st.from_regex(r"[._]?[A-Za-z0-9][A-Za-z0-9_-]{0,8}(\.js)?", fullmatch=True).filter(lambda name: name != ".git")
padding = st.text(" \t\n\u00a0\u200b\ufeff", max_size=2)
steps = st.text(st.characters(categories=["L", "N"], include_characters=" #%?+"), min_size=1, max_size=6)


def read(text):
    return read_address(text, github_url="https://code.example.com:8443/git")


@given(owners, names, padding, padding)
def test_every_form_names_the_same_repository(owner, name, before, after):
    for form in FORMS:
        assert read(before + form.format(f"{owner}/{name}") + after) == Address(f"{owner}/{name}")


@given(st.sampled_from(["tree", "blob", "raw"]), st.lists(steps, min_size=1, max_size=4))
def test_a_link_keeps_its_ref_and_path(page, place):
    link = f"https://github.com/acme/tools/{page}/{'/'.join(quote(step) for step in place)}?plain=1#L3"

    assert read(link) == Address("acme/tools", tuple(place))


PIECES = st.sampled_from([*"/:@.-[]%#? \\\0a茶", "https://", "github.com", "..", "%2e", "%2f", "tree", "git@"])


@given(st.lists(PIECES) | st.lists(PIECES | st.sampled_from(["https://github.com/", "a/b/"]) | st.text()))
def test_any_text_gives_a_plain_name_or_a_refusal(pieces):
    try:
        address = read("".join(pieces))
    except Invalid:
        return
    assert re.fullmatch(r"\w[\w-]*/[\w.-]+", address.repository, re.ASCII)
    assert not {".", ".."} & {*address.repository.split("/"), *address.ref_and_path}


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ("acme / tools", ()),
        ("acme/tools/tree/main/skills", ("main", "skills")),
        ("https://github.com/acme/tools/commit/abc1234", ("abc1234",)),
        ("https://github.com/acme/tools/releases/tag/v1%2F2", ("refs", "tags", "v1", "2")),
        ("https://github.com/acme/tools/archive/refs/heads/main.zip", ("refs", "heads", "main")),
        ("https://raw.githubusercontent.com/acme/tools/main/SKILL.md", ("main", "SKILL.md")),
    ],
)
def test_links(text, place):
    assert read(text) == Address("acme/tools", place)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("tools", "owner/name"),
        ("https://other.example.com/acme/tools", "another host"),
        ("https://github.com@other.example.com/acme/tools", "another host"),
        ("git@other.example.com:acme/tools.git", "another host"),
        ("file:///acme/tools", "HTTPS or SSH"),
        ("-acme/tools", "not a repository's name"),
        ("acme/..", "not a repository's name"),
        ("acme/tools/tree/main/%2e%2e/x", "leaves the repository"),
        ("acme/tools#v2", "separately"),
        ("https://github.com/acme/tools/pull/7", "pull request"),
        ("a/" * 3000, "characters long"),
    ],
    ids=lambda value: value[:40],
)
def test_a_refusal_names_its_cause(text, cause):
    with pytest.raises(Invalid, match=cause):
        read(text)


@pytest.mark.parametrize("ref", ["--all", "a b", "a..b", "ma*", "a:b", "main^", "x.lock", "a\nb", "a" * 256])
def test_a_ref_that_git_could_misread_is_refused(ref):
    with pytest.raises(Invalid):
        read_ref(ref)
