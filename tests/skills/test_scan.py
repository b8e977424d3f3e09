import pytest
from hypothesis import given
from hypothesis import strategies as st

from skills.source.commit import is_safe_path
from skills.source.metadata import slug_of
from tests.fixtures.skills import REPOSITORY, refusal, skill_md
from tests.servers.git_host import Link, Submodule

LFS_POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 12345\n"
ALIASES = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(60))

# Folder: the file, then the name, description and warning that it must give.
READABLE = {
    "colon": (skill_md("x1", "Tidy logs: weekly"), "x1", "Tidy logs: weekly", "not valid YAML"),
    "brackets": (skill_md("x2", "Fine.", argument_hint="[a] [b]"), "x2", "Fine.", "not valid YAML"),
    "backtick": (skill_md("x3", "`tidy` logs"), "x3", "`tidy` logs", "not valid YAML"),
    "bom": ("\ufeff" + skill_md("x4", "Fine."), "x4", "Fine.", None),
    "crlf": (skill_md("x5", "Fine.").replace("\n", "\r\n"), "x5", "Fine.", None),
    "latin": (skill_md("x6", "Café").encode("cp1252"), "x6", "Caf\ufffd", "not UTF-8"),
    "fenced": (f"```skill\n{skill_md('x7', 'Fine.')}```\n", "x7", "Fine.", "code fence"),
    "nameless": ("---\ndescription: Fine.\n---\n", "nameless", "Fine.", "no name"),
    "literal": (skill_md("x8", "|\n  One.\n\n  Two."), "x8", "One. Two.", None),
    "folded": (skill_md("x9", ">\n  One\n  two."), "x9", "One two.", None),
    "wrapped": (skill_md("y1", '"One\n  two."'), "y1", "One two.", None),
    "long": (skill_md("y2", "a" * 1500), "y2", "a" * 1500, "1,024"),
    "tea": (skill_md("茶道", "茶" * 400), "茶道", "茶" * 400, None),
    "markup": (skill_md("y3", "Use <b> & co"), "y3", "Use <b> & co", None),
    "number": (skill_md("1.10", "[a, b]"), "1.10", "[a, b]", None),
    "hash": (skill_md("y4", "Fix issue #12"), "y4", "Fix issue #12", None),
    "nul": (skill_md("y5", "a\0b"), "y5", "a\ufffdb", None),
    "twice": (skill_md("y6", "Old.\ndescription: New."), "y6", "New.", "repeated"),
    "keys": (skill_md("y7", "Fine.", hooks="{a: b}", allowed_tools="[Bash]", metadata="{v: 1}"), "y7", "Fine.", None),
    "manual": (skill_md("y8", "Fine.", disable_model_invocation="true"), "y8", "Fine.", "hidden from the model"),
    "title": (skill_md("CI/CD Helper_2", "Fine."), "CI/CD Helper_2", "Fine.", None),
    "wordy": (skill_md("n" * 200, "Fine."), "n" * 128, "Fine.", "cut to 128"),
    "parent": (skill_md("y9", "Fine.", "See [it](../other/a.md)."), "y9", "Fine.", "../"),
    "variable": (skill_md("z1", "Fine.", "Run ${CLAUDE_SKILL_DIR}/a.sh"), "z1", "Fine.", "CLAUDE_"),
    "invisible": (skill_md("z5", "Fine.", "Go.\U000e0068\U000e0069"), "z5", "Fine.", "invisible"),
    ".agents/skills/dot": (skill_md("z2", "Fine."), "z2", "Fine.", None),
    "a/b/c/d/e/f/g/späce here": (skill_md("z3", "Fine."), "z3", "Fine.", None),
    "node_modules/package": (skill_md("z4", "Fine."), "z4", "Fine.", "node_modules"),
}
UNREADABLE = {
    "bare": ("# Title\n\n---\nname: x\ndescription: y\n---\n", "no front matter"),
    "blank": ("", "no front matter"),
    "misspelt": ("---\nname: x\ndescripton: y\n---\n", "no description"),
    "empty": (skill_md("x", '""'), "no description"),
    "essay": (skill_md("x", "a" * 4097), "4,096"),
    "utf16": (skill_md("x").encode("utf-16"), "UTF-8"),
    "aliases": (f"---\nname: x\ndescription: y\n{ALIASES}---\n", "aliases"),
    "huge": (skill_md("x", body="a" * 2**20), "limit is 1 MiB"),
    "/".join("d" * 21): (skill_md("x"), "20 folders"),
    "caf\udce9": (skill_md("x"), "not UTF-8"),
}


def test_every_irregular_file_is_read_or_refused_with_its_reason(skills):
    found = skills.found({f"{folder}/SKILL.md": case[0] for folder, case in (READABLE | UNREADABLE).items()})

    assert len(found) == len(READABLE) + len(UNREADABLE)
    for folder, (_, name, description, warning) in READABLE.items():
        row = found[f"{folder}/SKILL.md"]
        assert (row["status"], row["name"], row["description"], row["reason"]) == (
            "importable",
            name,
            description,
            None,
        )
        assert [warning in each for each in row["warnings"]] == ([True] if warning else []), row
    for folder, (_, reason) in UNREADABLE.items():
        row = found[f"{folder}/SKILL.md".replace("\udce9", "\ufffd")]
        assert row["status"] == "refused"
        assert reason in row["reason"]

    imported = skills.import_(*(f"{folder}/SKILL.md" for folder in READABLE)).json()["results"]
    assert [(each["name"], each["description"]) for each in imported] == [case[1:3] for case in READABLE.values()]
    assert {"ci-cd-helper-2", "茶道", "n" * 64} < {each["slug"] for each in imported}


def test_the_files_name_is_matched_whole_and_without_case(skills):
    names = ["a/SKILL.MD", "b/skill.md", "b/SKILL.md", "b/SKILL.MD", "c/._SKILL.md", "c/MY-SKILL.md", "d/SKILL.md/x"]

    found = skills.found({name: skill_md(name[0]) for name in names})

    assert {path: row["status"] for path, row in found.items()} == {
        "a/SKILL.MD": "importable",
        "b/SKILL.md": "importable",
        "b/skill.md": "alias",
        "b/SKILL.MD": "alias",
    }


def test_a_nameless_skill_at_the_root_takes_the_repositorys_name(skills):
    assert skills.found({"SKILL.md": "---\ndescription: Fine.\n---\n"})["SKILL.md"]["name"] == "tools"


def test_links_resolve_only_within_the_commit(skills, tmp_path):
    (tmp_path / "SKILL.md").write_text(skill_md("host"))

    found = skills.found(
        {
            "skills/real/SKILL.md": skill_md("real"),
            "linked-folder": Link("skills/real"),
            "alias/SKILL.md": Link("../linked-folder/SKILL.md"),
            "agents/helper.md": skill_md("helper"),
            "borrowed/SKILL.md": Link("../agents/helper.md"),
            "dangling/SKILL.md": Link("../gone.md"),
            "absolute/SKILL.md": Link(str(tmp_path / "SKILL.md")),
            "outside/SKILL.md": Link("../../skills/real/SKILL.md"),
            "loop/SKILL.md": Link("SKILL.md"),
            "folder/SKILL.md": Link("../agents"),
        }
    )

    assert {path.partition("/")[0]: (row["status"], row["name"]) for path, row in found.items()} == {
        "skills": ("importable", "real"),
        "alias": ("alias", "real"),
        "borrowed": ("importable", "helper"),
        **{folder: ("refused", folder) for folder in ("dangling", "absolute", "outside", "loop", "folder")},
    }
    assert "skills/real/SKILL.md" in found["alias/SKILL.md"]["reason"]
    assert "dangling" in found["dangling/SKILL.md"]["reason"]


def test_content_that_will_be_missing_is_named(skills):
    files = {"SKILL.md": skill_md("a"), "vendor": Submodule(), "model.bin": LFS_POINTER, "gone": Link("nowhere")}

    links, submodules, lfs = skills.found(files)["SKILL.md"]["warnings"]

    assert links.endswith("left out: gone.")
    assert submodules == "Submodules are not fetched: vendor."
    assert lfs == "The content of Git LFS files is missing: model.bin."


def test_copies_of_one_name_are_grouped_with_the_usual_place_first(skills):
    copies = [".cursor/lint/SKILL.md", "other/lint/SKILL.md", ".agents/skills/lint/SKILL.md", "skills/lint/SKILL.md"]

    found = skills.found({"m/SKILL.md": skill_md("zed")} | {path: skill_md("Lint", path) for path in copies})

    assert list(found) == [*reversed(copies), "m/SKILL.md"]
    assert [row["suggested"] for row in found.values()] == [True, False, False, False, True]
    assert {row["status"] for row in found.values()} == {"importable"}


@pytest.mark.parametrize("allow_filter", [True, False])
def test_300_skills_cost_a_handful_of_requests(skills, github, allow_filter):
    github.allow_filter = allow_filter

    found = skills.found({f"s{n}/SKILL.md": skill_md(f"s{n}", body="Text. " * 99) for n in range(300)})

    assert [row["status"] for row in found.values()] == ["importable"] * 300
    assert len(github.requests) <= 8


def test_a_pasted_link_gives_its_ref_and_folder(skills, github):
    github.commit(REPOSITORY, {"README.md": "None here."})
    commit = github.commit(REPOSITORY, {"a/b/SKILL.md": skill_md("b"), "c/SKILL.md": skill_md("c")}, branch="new/idea")

    scan = skills.scan(f" https://github.com/{REPOSITORY}/blob/new/idea/a/b/SKILL.md\n").json()

    assert (scan["repository"], scan["ref"], scan["commit"], scan["folder"]) == (REPOSITORY, "new/idea", commit, "a/b")
    assert len(scan["skills"]) == 2
    assert skills.scan(ref=None).json()["skills"] == []


def test_a_refusal_by_the_host_is_never_an_empty_list(skills, github):
    github.commit(REPOSITORY, {"SKILL.md": skill_md("a")})
    github.commit("acme/private", {"SKILL.md": skill_md("a")})
    github.tokens["acme/private"] = "token"
    github.create("acme/empty")
    github.statuses |= {"acme/busy": 429, "acme/barred": 403, "acme/broken": 500}

    for repository in "acme/private", "acme/missing":
        assert refusal(skills.scan(repository))[:2] == (422, "repository_not_found")
    for ref in "nope", "f" * 40, github.git(REPOSITORY, "rev-parse", "main^{tree}"):
        assert refusal(skills.scan(ref=ref))[:2] == (422, "ref_not_found")
    assert refusal(skills.scan("acme/empty"))[:2] == (422, "ref_not_found")
    for repository, status in github.statuses.items():
        code, kind, detail = refusal(skills.scan(repository))
        assert (code, kind, str(status) in detail) == (502, "source_unavailable", True)
    assert refusal(skills.scan("https://other.example.com/acme/tools"))[:2] == (400, "invalid")


def tree(github, *entries):
    """Write a tree as it is given, without the checks that git makes."""
    content = b"".join(f"{mode} {name}\0".encode() + bytes.fromhex(target) for mode, name, target in entries)
    return github.git(REPOSITORY, "hash-object", "-w", "-t", "tree", "--literally", "--stdin", stdin=content)


def publish(github, root):
    github.git(REPOSITORY, "update-ref", "refs/heads/main", github.git(REPOSITORY, "commit-tree", "-m", "x", root))


def test_folders_that_multiply_are_refused(skills, github):
    github.create(REPOSITORY)
    folder = tree(github)
    for _ in range(12):
        folder = tree(github, *(("40000", str(number), folder) for number in range(10)))
    publish(github, folder)

    assert refusal(skills.scan()) == (422, "too_large", f"{REPOSITORY} has more than 200,000 files and folders.")


def test_a_path_that_leaves_its_folder_refuses_only_its_skill(skills, github):
    github.commit(REPOSITORY, {"SKILL.md": skill_md("a")})
    blob = github.git(REPOSITORY, "rev-parse", "main:SKILL.md")
    inner = tree(github, ("100644", "x", blob))
    extras = {
        "dots": [("40000", "..", inner)],
        "fine": [],
        "git": [("40000", ".Git", inner)],
        "slash": [("100644", "a", blob), ("100644", "a/b", blob)],
        "twice": [("100644", "a", blob), ("40000", "a", inner)],
    }
    folders = [("40000", name, tree(github, ("100644", "SKILL.md", blob), *more)) for name, more in extras.items()]
    publish(github, tree(github, *folders))

    found = skills.scan().json()["skills"]

    assert [row["path"] for row in found if row["status"] != "refused"] == ["fine/SKILL.md"]
    assert sum("leaves the skill's folder" in (row["reason"] or "") for row in found) == 4
    assert refusal(skills.import_("dots/SKILL.md"))[:2] == (422, "skill_refused")


def test_links_that_multiply_are_refused(skills, github):
    links = {f"d{depth}/{n}": Link(f"../d{depth + 1}") for depth in range(12) for n in range(10)}
    github.commit(REPOSITORY, {"d0/SKILL.md": skill_md("a"), "d12/x": "x", "ok/SKILL.md": skill_md("ok"), **links})

    found = {row["path"]: row for row in skills.scan().json()["skills"]}

    assert "5,000" in found["d0/SKILL.md"]["reason"]
    assert found["ok/SKILL.md"]["status"] == "importable"


def test_too_many_skills_are_refused(skills, github, monkeypatch):
    monkeypatch.setattr("skills.limits.SKILLS_IN_REPOSITORY", 2)
    github.commit(REPOSITORY, {f"{n}/SKILL.md": skill_md(n) for n in range(3)})

    assert refusal(skills.scan())[:2] == (422, "too_large")


@given(st.text(max_size=200))
def test_a_slug_is_one_safe_folder_name_and_its_own_slug(name):
    slug = slug_of(name)

    assert slug_of(slug) == slug
    assert len(slug) <= 64
    assert "/" not in slug
    assert not slug or is_safe_path(slug)


def test_a_skill_saved_with_a_terminals_colour_codes_is_refused_for_them(github, skills):
    github.commit("acme/coloured", {"SKILL.md": "---\n\x1b[32mdescription\x1b[0m: Tidies logs.\n---\nTidy."})

    assert "colour codes" in skills.scan("acme/coloured").json()["skills"][0]["reason"]
