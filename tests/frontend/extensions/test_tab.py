from enum import StrEnum
from functools import partial
from typing import Literal

import pytest
from playwright.sync_api import expect
from pydantic import BaseModel, Field, field_validator

from agents.extensions import registry, selection
from agents.extensions.manifest import Manifest
from agents.extensions.models import ExtensionChoice
from agents.extensions.services import selection_save, settings_save, settings_version, switched_on
from retinue.core.errors import Conflict
from teams.models import AuditEntry
from tests.fixtures.browser import assert_accessible
from tests.fixtures.extensions import switch
from tests.fixtures.teams import at_once
from tests.servers.model import call, held

TAB = "/t/acme/agent/extensions/"
FORM = f"{TAB}probe/settings/"


class Tone(StrEnum):
    DRY = "dry"
    WARM = "warm"


class Settings(BaseModel):
    label: str = "plain"
    guide: str = Field(default="", max_length=500)
    count: int = Field(default=3, ge=1, le=9)
    share: float | None = None
    loud: bool = True
    tone: Tone = Tone.DRY
    size: Literal[1, 2] = 1
    hosts: list[str] = []

    @field_validator("label")
    @classmethod
    def one_word(cls, label):
        if " " in label:
            raise ValueError("Use one word.")
        return label


VALUES = {"label": " x ", "guide": "a\r\nb", "count": "5", "share": "", "tone": "warm", "size": "2"}


@pytest.fixture
def install(monkeypatch):
    def add(name, **fields):
        manifest = Manifest(
            name=name, description="", version="1", runtime="runners.loop.interface.Extension", **fields
        )
        monkeypatch.setitem(registry.installed(), name, manifest)

    return add


def on(team):
    return switched_on(selection.standings(team.pk, {}))


def frozen(team):
    return selection.enabled(team.pk, {})


@pytest.mark.parametrize(("who", "status"), [("owner", 302), ("admin", 302), ("member", 403), ("outsider", 404)])
def test_only_admins_switch_extensions(client_as, team, other_team, who, status):
    response = client_as(who).post(TAB, {"seen": on(team), "chosen": on(team) - {"ask-user"}})

    assert response.status_code == status
    assert ("ask-user" in on(team)) == (status != 302)
    assert AuditEntry.objects.of(team.pk).filter(action="extensions.switched").exists() == (status == 302)
    assert "ask-user" in on(other_team)


def test_a_dependency_through_another_is_refused_by_both_names(client_as, team, install):
    install("top", requires=("prewalk",), enabled_by_default=False)
    before = on(team)

    page = client_as("admin").post(TAB, {"seen": before, "chosen": (before | {"top"}) - {"tasks"}}).text

    assert "top needs tasks" in page
    assert "Save with prewalk, tasks on" in page
    assert on(team) == before


@pytest.mark.parametrize(("name", "reason"), [("nothing", "No extension named nothing"), ("ill", "Take it to a vet.")])
def test_what_is_unknown_or_unavailable_cannot_be_chosen(client_as, team, install, name, reason):
    install("ill", unavailable=lambda circumstances: "Take it to a vet.")

    response = client_as("admin").post(TAB, {"seen": on(team), "chosen": on(team) | {name}})

    assert reason in response.context["refusal"].detail
    assert name not in frozen(team)


def test_a_stale_form_saves_nothing_and_comes_back_with_both_admins_changes(client_as, actor_as, team):
    seen = on(team)
    switch(actor_as("owner"), off=["ask-user"])

    response = client_as("admin").post(TAB, {"seen": seen, "chosen": seen | {"prewalk"}})

    assert "ask-user is now off" in response.text
    assert on(team) == seen - {"ask-user"}
    assert response.context["ticked"] == (seen | {"prewalk"}) - {"ask-user"}


def test_of_two_saves_at_once_one_is_refused(transactional_db, actor_as, team):
    seen = on(team)
    save = partial(selection_save, actor=actor_as("admin"), seen=seen, lacking={})

    outcomes = at_once(partial(save, chosen=seen | {"prewalk"}), partial(save, chosen=seen - {"tasks"}))

    assert {type(each) for each in outcomes} == {type(None), Conflict}
    assert on(team) == (seen | {"prewalk"} if outcomes[0] is None else seen - {"tasks"})


def test_settings_are_typed_stored_and_frozen_in_one_query(
    client_as, actor_as, team, install, django_assert_num_queries
):
    install("probe", settings=Settings, settings_page="models")
    settings_save(actor=actor_as("admin"), name="probe", values={"hosts": ["example.com"]})
    version = client_as("admin").get(FORM).context["version"]

    assert client_as("admin").post(FORM, VALUES | {"_version": version}).status_code == 302

    switch(actor_as("admin"), off=["probe"])
    switch(actor_as("admin"), on=["probe"])
    with django_assert_num_queries(1):
        settings = frozen(team)["probe"]
    expected = {"label": "x", "guide": "a\nb", "count": 5, "share": None, "loud": False, "tone": "warm", "size": 2}
    assert settings == expected | {"hosts": ["example.com"]}


@pytest.mark.parametrize(
    ("wrong", "reason"),
    [
        ({"count": "10"}, "less than or equal to 9"),
        ({"label": "two words"}, "Use one word."),
        ({"tone": "cold"}, "Select a valid choice"),
        ({"share": "nan"}, "Enter a number"),
        ({"_version": "older"}, "someone changed these settings"),
    ],
)
def test_refused_settings_keep_what_was_typed(client_as, team, install, wrong, reason):
    install("probe", settings=Settings)

    page = client_as("admin").post(FORM, VALUES | {"_version": settings_version({}), "guide": "typed"} | wrong).text

    assert reason in page
    assert "typed</textarea>" in page
    assert not ExtensionChoice.objects.of(team.pk).exists()


def test_settings_decide_availability_and_outdated_ones_can_be_corrected(client_as, actor_as, team, install):
    install("probe", settings=Settings, unavailable=lambda given: None if given.settings.hosts else "Add a host.")
    assert "Add a host." in client_as("member").get(TAB).text
    ExtensionChoice(team=team, name="probe", settings={"count": "many", "hosts": ["example.com"]}).save()
    assert "no longer valid" in client_as("member").get(TAB).text
    assert "probe" not in frozen(team)

    settings_save(actor=actor_as("admin"), name="probe", values={"count": 2})

    assert frozen(team)["probe"]["count"] == 2


def test_switching_off_leaves_a_running_session_alone(api, worker, model, actor_as):
    pause = held(call("tasks", action="list"))
    model.script("Early", pause)
    early = api.start("Early")
    pause.wait_arrived()

    switch(actor_as("admin"), off=["tasks"])
    pause.release()
    api.wait(early)
    api.run("Late")

    assert api.results(early)[0]["text"] == "There are no tasks."
    assert "tasks" not in model.requests_for("Late")[0].tool_names


def test_the_tab_in_a_browser_as_an_admin_and_as_a_member(page_as, team):
    page = page_as("admin")
    page.goto(TAB)
    expect(page.get_by_role("checkbox", name="workspace")).to_be_disabled()
    page.get_by_role("checkbox", name="prewalk").check()
    page.get_by_role("checkbox", name="tasks").uncheck()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("alert")).to_contain_text("prewalk needs tasks")
    assert_accessible(page)
    page.get_by_role("button", name="Save with tasks on").click()
    expect(page.locator("#extension-prewalk")).to_contain_text("Enabled")
    page.get_by_role("link", name="Settings of prewalk").click()
    page.get_by_label("Tier that carries on").select_option("medium")
    page.get_by_label("A person approves the plan first").check()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Settings of prewalk saved")).to_be_visible()
    assert frozen(team)["prewalk"] == {"tier": "medium", "approve_plan": True}

    page = page_as("member")
    page.goto(TAB)
    expect(page.locator("#extension-workspace")).to_contain_text("Required")
    expect(page.locator("main").locator("input:visible, button")).to_have_count(0)
    page.get_by_role("link", name="Settings of prewalk").click()
    expect(page.locator(".facts")).to_contain_text("medium")
    expect(page.locator("main").locator("input, select, button")).to_have_count(0)
