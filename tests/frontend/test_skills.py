from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone
from playwright.sync_api import expect

from runners.sessions.services import session_create
from skills.models import Scan
from tests.fixtures.browser import assert_accessible
from tests.fixtures.sessions import eventually
from tests.fixtures.skills import REPOSITORY, skill_md
from tests.fixtures.teams import PASSWORD
from tests.servers.git_host import Executable

MARKUP = "<script>alert(1)</script>"


def url(name, *arguments):
    return reverse(name, args=["acme", *arguments])


def finished_scan(client, team, repository=REPOSITORY):
    address = client.post(url("skills"), {"repository": repository}).url
    eventually(lambda: not Scan.objects.of(team.pk).filter(result="", error="").exists())
    return address


def test_a_member_sees_skills_as_text_and_has_no_controls(skills, client_as):
    [skill] = skills.install({"a/SKILL.md": skill_md(MARKUP, MARKUP, MARKUP), "a/x y.html": MARKUP})
    member, file = client_as("member"), url("skill-file", skill["id"])

    for page in url("skills"), url("skill", skill["id"]), f"{file}?path=x y.html":
        text = member.get(page).text
        assert "alert" in text
        assert MARKUP not in text
        assert not any(control in text for control in ("Scan<", "Refresh<", "Remove", "Check all"))
    download = member.get(file, {"path": "x y.html", "download": 1})
    assert download.getvalue() == MARKUP.encode()
    assert download["Content-Disposition"].startswith("attachment")
    assert download["Content-Type"] == "application/octet-stream"
    assert member.get(file, {"path": "../b"}).status_code == 404


def test_the_list_is_paged_and_searched_in_a_fixed_number_of_queries(skills, client_as, django_assert_max_num_queries):
    skills.install({f"s{n}/SKILL.md": skill_md(f"s{n}", f"Topic{n}x {'word ' * 80}") for n in range(60)})
    admin = client_as("admin")
    admin.get(url("skills"))

    with django_assert_max_num_queries(10):
        text = admin.get(url("skills")).text

    assert "1–50 of 60" in text
    assert "was shortened" in text
    assert [skill.slug for skill in admin.get(url("skills"), {"q": " topic7X "}).context["page"]] == ["s7"]
    admin.post(url("skill-source-remove"), {"repository": REPOSITORY, "ref": "main"})
    assert skills.listed() == []


@pytest.mark.django_db(transaction=True)
def test_a_refused_import_keeps_the_ticks_and_a_large_one_goes_through(skills, github, client_as, team):
    github.commit(REPOSITORY, {f"s{n}/SKILL.md": skill_md(f"s{max(n, 1)}") for n in range(1101)})
    admin = client_as("admin")
    scan = finished_scan(admin, team)

    refused = admin.post(scan, {"chosen": "0 1"}).text
    assert "Choose one of the two." in refused
    assert 'value="0 1"' in refused

    imported = admin.post(scan, {"chosen": " ".join(map(str, range(1, 1101)))}, follow=True)
    assert "Imported 1,100 skills." in imported.text


@pytest.mark.django_db(transaction=True)
def test_a_scan_that_fails_or_is_cut_off_says_so(github, client_as, team):
    admin = client_as("admin")
    assert "another host" in admin.post(url("skills"), {"repository": "https://other.example.com/a/b"}).text

    scan = finished_scan(admin, team, "acme/missing")
    assert "does not exist or is private" in admin.get(scan).text

    Scan.objects.of(team.pk).update(error="")
    assert "Scanning acme/missing" in admin.get(scan).text
    Scan.objects.of(team.pk).update(created_at=timezone.now() - timedelta(hours=1))
    assert "server restarted" in admin.get(scan).text


def test_a_team_runs_only_a_few_scans_at_once(github, client_as):
    admin = client_as("admin")  # no transaction commits here, so none of these scans ends

    answers = [admin.post(url("skills"), {"repository": REPOSITORY}) for _ in range(5)]

    assert [answer.status_code for answer in answers] == [302] * 4 + [200]
    assert "4 scans running" in answers[-1].text


def test_completion_offers_the_skills_that_the_session_has(skills, client_as, actor_as, model):
    [old] = skills.install({"a/SKILL.md": skill_md("old")})
    session = session_create(actor=actor_as("member"), prompt="Hello", private=True)
    skills.remove(old)
    skills.install({"b/SKILL.md": skill_md("new")})

    def offered(**query):
        return [each["name"] for each in client_as("member").get(url("skill-commands"), query).json()["skills"]]

    assert (offered(session=session.pk), offered()) == (["compact", "old"], ["new"])
    assert client_as("admin").get(url("skill-commands"), {"session": session.pk}).status_code == 404


def test_an_admin_scans_imports_calls_refreshes_and_removes(installation, github, model, page):
    def press(name):
        page.get_by_role("button", name=name, exact=True).first.click()

    def sees(text):
        expect(page.get_by_role("main")).to_contain_text(text)

    lint = {"skills/lint/SKILL.md": skill_md("lint", body="Run the **old** linter."), "skills/lint/run": Executable("")}
    others = {"copy/lint/SKILL.md": skill_md("lint"), "bad/SKILL.md": "Nothing", "x/SKILL.md": skill_md("tidy", "A: b")}
    github.commit(REPOSITORY, lint | others)
    installation.up(RETINUE_GITHUB_URL=github.url)
    tab = installation.url + url("skills")
    page.goto(installation.output("team", "create", "acme", "--owner", "owner@example.com"))
    page.get_by_label("Your name").fill("Owner")
    page.get_by_label("Password").fill(PASSWORD)
    press("Create account and join")
    page.wait_for_url("**/t/acme/**")

    page.goto(tab)
    page.get_by_label("Repository").fill(f" https://github.com/{REPOSITORY}.git ")
    press("Scan")
    sees("4 found, 3 ready to import")
    sees("It has no front matter")
    sees("not valid YAML")
    press("Preview")
    expect(page.locator(".preview strong")).to_have_text("old")
    assert_accessible(page)
    page.get_by_label("Filter").fill("lint")
    sees("Showing 2 of 2 that match")
    page.get_by_label("Select all").check()
    press("Import 1 skill")
    sees("Imported 1 skill.")
    assert_accessible(page)

    page.goto(installation.url + url("session-list"))
    task = page.get_by_label("Task", exact=True)
    task.press_sequentially("/li")
    expect(page.get_by_role("listbox").get_by_role("option")).to_contain_text("/lint")
    assert_accessible(page)
    task.press("Enter")
    expect(task).to_have_value("/lint ")
    task.press("Enter")
    sees("Loaded the skill /lint")
    sees("Done.")
    assert "Run the **old** linter." in model.requests[0].messages[-1].text

    shown = github.commit(REPOSITORY, {"skills/lint/SKILL.md": skill_md("lint", body="Run the new linter.")})
    page.goto(tab)
    page.get_by_role("link", name="Check all for updates").click()
    press("Review changes")
    expect(page.locator(".diff .added")).to_have_text("+Run the new linter.")
    assert_accessible(page)
    github.commit(REPOSITORY, {"skills/lint/SKILL.md": None})
    press(f"Pin {shown[:7]}")
    sees("Run the new linter.")
    assert_accessible(page)
    press("Refresh")
    sees("skills/lint/SKILL.md is gone")
    sees(shown)

    press("Remove")
    page.get_by_role("dialog").locator("[value=yes]").click()
    sees("No skills yet")
