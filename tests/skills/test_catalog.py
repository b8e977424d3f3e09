import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection
from hypothesis import given
from hypothesis import strategies as st

from retinue.core.errors import Refusal
from skills import catalog
from skills.listing import BUDGET, build_listing
from skills.models import Skill, SkillSet
from teams.models import AuditEntry, StoredFile
from tests.fixtures.skills import REPOSITORY, SkillsApi, refusal, skill_md
from tests.servers.git_host import Executable, Link


def stored(skill):
    archive = catalog.archive_of(Skill.unscoped.get(pk=skill["id"]))
    return {file.path: (file.mode, file.content) for file in map(archive.file, archive.listing)}


def test_the_whole_folder_is_stored_with_its_bytes_and_modes(skills, github):
    text = ("\ufeff" + skill_md("a")).replace("\n", "\r\n").encode() + b"\xe9"
    plain = {"no-mode.sh": b"#!/bin/sh\n", "nul.md": bytes(range(256)) * 9, "empty": b"", "茶 a/b\\c\n$(d)": b"x"}
    links = {"file": "../shared/one", "folder": "../shared", "out": "../../one", "loop": ".", "root": ".."}
    github.commit(
        REPOSITORY,
        {
            "a/Skill.MD": text,
            "a/scripts/hi.sh": Executable("echo hi"),
            **{f"a/{path}": content for path, content in plain.items()},
            **{f"a/{path}": Link(target) for path, target in links.items()},
            "shared/one": Executable("1"),
            "a-neighbour/other": "no",
            "a0": "no",
        },
    )

    [skill] = skills.import_("a/Skill.MD").json()["results"]
    github.delete(REPOSITORY)

    assert stored(skill) == {
        "SKILL.md": (0o644, text),
        "scripts/hi.sh": (0o755, b"echo hi"),
        "file": (0o755, b"1"),
        "folder/one": (0o755, b"1"),
        **{path: (0o644, content) for path, content in plain.items()},
    }
    assert skill["warnings"][-1].endswith("left out: loop, out, root.")
    assert skills.listed() == [skill] == [skills.client.get(f"{skills.url}/{skill['id']}").json()]


def test_a_skill_keeps_the_skills_inside_it_but_only_chosen_ones_are_imported(skills):
    found = skills.found({"SKILL.md": skill_md("root"), "notes/a.md": "A", "more/b/SKILL.md": skill_md("b")})

    [root] = skills.import_("SKILL.md").json()["results"]

    assert set(found) == {"SKILL.md", "more/b/SKILL.md"}
    assert set(stored(root)) == {"SKILL.md", "notes/a.md", "more/b/SKILL.md"}
    assert {row["name"]: row["status"] for row in skills.scan().json()["skills"]} == {
        "root": "imported",
        "b": "importable",
    }


def test_the_scanned_commit_is_imported_even_if_the_ref_has_moved(skills, github, team):
    scanned = github.commit(REPOSITORY, {"a/SKILL.md": skill_md("a", "Old."), "b/SKILL.md": Link("../a/SKILL.md")})
    github.commit(REPOSITORY, {"a/SKILL.md": skill_md("a", "New.")})

    [skill] = skills.import_("b/SKILL.md", "a/SKILL.md", commit=scanned).json()["results"]

    assert (skill["description"], skill["commit"], skill["ref"], skill["path"]) == (
        "Old.",
        scanned,
        "main",
        "a/SKILL.md",
    )
    assert AuditEntry.objects.of(team.pk).get(action="skill.imported").details == {"commit": scanned, "skills": ["a"]}


def test_an_import_is_all_or_nothing(skills, github, team):
    files = {"good/SKILL.md": skill_md("good"), "twin/SKILL.md": skill_md("Good"), "bad/SKILL.md": "None", "x.md": "x"}
    github.commit(REPOSITORY, files)

    for path, status, code in [
        ("bad/SKILL.md", 422, "skill_refused"),
        ("gone/SKILL.md", 422, "skill_not_found"),
        ("x.md", 422, "skill_not_found"),
        ("twin/SKILL.md", 409, "name_taken"),
        ("../good/SKILL.md", 400, "invalid"),
        ("/good/SKILL.md", 400, "invalid"),
    ]:
        answer = refusal(skills.import_("good/SKILL.md", path))
        assert answer[:2] == (status, code)
        assert path in answer[2]
    assert refusal(skills.import_("good/SKILL.md", commit="main"))[:2] == (400, "invalid")
    assert refusal(skills.import_("good/SKILL.md", commit="f" * 40))[:2] == (422, "ref_not_found")
    assert skills.import_().status_code == 400
    assert skills.listed() == []
    assert not StoredFile.objects.of(team.pk).exists()


def test_a_taken_name_is_a_conflict_that_names_its_holder(skills, github):
    [first] = skills.install({"a/SKILL.md": skill_md("lint")})
    github.commit("acme/more", {"b/SKILL.md": skill_md("LINT")})

    status, code, detail = refusal(skills.import_("b/SKILL.md", repository="acme/more"))

    assert (status, code) == (409, "name_taken")
    assert f"a/SKILL.md in {REPOSITORY}" in detail
    assert f"a/SKILL.md in {REPOSITORY}" in skills.scan("acme/more").json()["skills"][0]["warnings"][0]
    github.commit(REPOSITORY, {"a/SKILL.md": skill_md("renamed")})
    assert "already imported" in refusal(skills.import_("a/SKILL.md"))[2]
    assert skills.listed() == [first]


@pytest.mark.django_db(transaction=True)
def test_two_imports_of_one_name_at_once_give_one_skill(github, actor_as, team, monkeypatch):
    commit = github.commit(REPOSITORY, {"a/SKILL.md": skill_md("lint"), "b/SKILL.md": skill_md("lint", "Other.")})
    actor, both_checked, store = actor_as("admin"), threading.Barrier(2), catalog._store
    monkeypatch.setattr(catalog, "_store", lambda *arguments: (both_checked.wait(20), store(*arguments))[1])

    def attempt(path):
        try:
            return catalog.skills_import(actor=actor, repository=REPOSITORY, commit=commit, paths=[path])[0].slug
        except Refusal as refused:
            return refused.code
        finally:
            connection.close()

    with ThreadPoolExecutor(2) as threads:
        assert sorted(threads.map(attempt, ["a/SKILL.md", "b/SKILL.md"])) == ["lint", "name_taken"]
    assert SkillSet.objects.of(team.pk).count() == 1


@pytest.mark.parametrize(
    ("limit", "value", "cause"),
    [
        ("BYTES_IN_SKILL", 2**20, "Its folder is 3 MiB"),
        ("FILE_BYTES", 2**20, "big is 3 MiB"),
        ("FILES_IN_SKILL", 2, "more than 2 files"),
        ("REPOSITORY_BYTES", 2**20, "come to 3 MiB"),
        ("BYTES_IN_CATALOG", 2**20, "A team can have"),
    ],
)
def test_a_skill_past_a_limit_is_refused_with_its_size_and_inner_ones_import(
    skills, github, monkeypatch, limit, value, cause
):
    monkeypatch.setattr(f"skills.limits.{limit}", value)
    github.commit(REPOSITORY, {"SKILL.md": skill_md("root"), "big": bytes(3 * 2**20), "in/SKILL.md": skill_md("in")})

    status, code, detail = refusal(skills.import_("SKILL.md"))

    assert (status, code) == (422, "too_large")
    assert cause in detail
    assert skills.import_("in/SKILL.md").status_code == 201


def test_skills_are_the_teams_own_and_need_the_config_scope(skills, api_client, team, other_team, github):
    [skill] = skills.install({"a/SKILL.md": skill_md("a")})
    others = SkillsApi(api_client(team=other_team), other_team, github)
    without_scope = SkillsApi(api_client(scopes=["sessions"]), team, github)

    assert [others.refresh(skill).status_code, others.remove(skill).status_code] == [404, 404]
    assert others.scan().json()["skills"][0]["status"] == "importable"
    assert others.import_("a/SKILL.md").status_code == 201
    assert [without_scope.scan().status_code, without_scope.remove(skill).status_code] == [403, 403]
    assert [skills.remove(skill).status_code, skills.remove(skill).status_code] == [204, 404]
    assert (skills.listed(), len(others.listed())) == ([], 1)
    assert not SkillSet.objects.of(team.pk).exists()


@given(st.integers(0, 1500), st.lists(st.integers(1, 4096), min_size=1, max_size=5))
def test_the_listing_keeps_to_its_budget_and_owns_up_to_every_cut(count, lengths):
    descriptions = {f"skill-number-{n}": "d" * lengths[n % len(lengths)] for n in range(count)}

    listing = build_listing(descriptions)

    assert len(listing.text) <= BUDGET
    assert listing.text.count("skill-number-") + listing.left_out == count
    assert listing.is_shortened == (listing.text != "\n".join(f"- {a}: {b}" for a, b in descriptions.items()))
