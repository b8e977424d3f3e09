import pytest

from skills.refreshing import updates_check
from tests.fixtures.skills import REPOSITORY, refusal, skill_md
from tests.servers.git_host import Executable, Link


def test_a_dry_run_shows_the_changes_and_the_shown_commit_is_pinned(skills, github):
    old = {"SKILL.md": skill_md("a", body="Old."), "run": "x", "gone": "x\n", "logo": b"\0a", "same": "x"}
    [skill] = skills.install({f"a/{path}": file for path, file in old.items()})
    new = {"SKILL.md": skill_md("b", body="New."), "run": Executable("x"), "gone": None, "logo": b"\0b", "A new": ""}
    shown = github.commit(REPOSITORY, {f"a/{path}": file for path, file in new.items()})

    preview = skills.refresh(skill, dry_run=True).json()

    assert (preview["changed"], preview["commit"], preview["skill"]) == (True, shown, skill)
    changes = {change["path"]: change for change in preview["changes"]}
    assert [(path, change["status"]) for path, change in changes.items()] == [
        ("SKILL.md", "modified"),
        ("A new", "added"),
        ("gone", "removed"),
        ("logo", "modified"),
        ("run", "modified"),
    ]
    assert changes["SKILL.md"]["patch"].endswith("-Old.\n+New.\n")
    assert changes["gone"]["patch"] == "@@ -1 +0,0 @@\n-x\n"
    assert "binary" in changes["logo"]["note"]
    assert changes["run"]["note"] == "It is now executable."
    assert skills.listed() == [skill]

    github.commit(REPOSITORY, {"a/SKILL.md": skill_md("a", body="Never reviewed.")})
    pinned = skills.refresh(skill, commit=shown).json()

    assert pinned["changes"] == preview["changes"]
    assert [(each["id"], each["slug"], each["commit"], each["ref"]) for each in skills.listed()] == [
        (skill["id"], "b", shown, "main")
    ]


def test_a_refresh_follows_the_saved_ref_through_a_force_push(skills, github):
    github.commit(REPOSITORY, {"a/SKILL.md": skill_md("a", "Main.")})
    github.commit(REPOSITORY, {"a/SKILL.md": skill_md("a", "First.")}, branch="next")
    [skill] = skills.import_("a/SKILL.md", ref="next").json()["results"]
    assert skills.refresh(skill).json()["changed"] is False

    elsewhere = github.commit(REPOSITORY, {"README.md": "x"}, branch="next")
    moved = skills.refresh(skill).json()
    assert (moved["changed"], moved["skill"]["commit"]) == (False, elsewhere)

    github.commit(REPOSITORY, {"a/skill.md": skill_md("a", "Second.")}, branch="next", force=True)
    github.git(REPOSITORY, "gc", "--quiet", "--prune=now")
    assert skills.refresh(skill).json()["skill"]["description"] == "Second."


def test_a_skill_imported_from_a_commit_stays_there(skills, github):
    commit = github.commit(REPOSITORY, {"a/SKILL.md": skill_md("a")})
    [skill] = skills.import_("a/SKILL.md", ref=commit).json()["results"]
    github.commit(REPOSITORY, {"a/SKILL.md": skill_md("a", "New.")})

    assert skills.refresh(skill).json()["skill"] == skill


@pytest.mark.parametrize(
    ("upstream", "status", "code", "cause"),
    [
        ({"a/SKILL.md": None, "c/SKILL.md": skill_md("a")}, 422, "skill_not_found", "a/SKILL.md is gone"),
        ({"a/SKILL.md": Link("../c/SKILL.md"), "c/SKILL.md": skill_md("a")}, 422, "skill_not_found", "moved to c/"),
        ({"a/SKILL.md": "---\nname: a\n---\n"}, 422, "skill_refused", "no description"),
        ({"a/SKILL.md": skill_md("b")}, 409, "name_taken", "b/SKILL.md"),
        (None, 422, "repository_not_found", "does not exist"),
    ],
)
def test_a_failed_refresh_keeps_the_old_pin_and_says_why(skills, github, upstream, status, code, cause):
    before = skills.install({"a/SKILL.md": skill_md("a"), "b/SKILL.md": skill_md("b")})
    if upstream:
        github.commit(REPOSITORY, upstream)
    else:
        github.delete(REPOSITORY)

    answer = refusal(skills.refresh(before[0]))

    assert answer[:2] == (status, code)
    assert cause in answer[2]
    assert skills.listed() == before


def test_one_scan_checks_all_the_skills_of_a_source(skills, github, actor_as):
    skills.install({f"s{n}/SKILL.md": skill_md(f"s{n}", body="Text. " * 99) for n in range(30)})
    github.commit(REPOSITORY, {"s1/new.md": "x", "s2/SKILL.md": None, "README.md": "x"})
    github.requests.clear()

    changed, gone = updates_check(actor=actor_as("admin"), repository=REPOSITORY, ref="main")

    assert (changed.skill.slug, changed.problem, gone.skill.slug) == ("s1", None, "s2")
    assert "is gone" in gone.problem
    assert len(github.requests) <= 8
