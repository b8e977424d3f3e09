"""The Subagents tab and the nesting of children, in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from subagents import catalog
from subagents.models import Override, Subagent
from tests.fixtures.browser import assert_accessible
from tests.fixtures.subagents import WAIT, delegate, offer_tiers
from tests.servers.model import held, say

TAB = "/t/acme/agent/subagents/"
PHONE = {"viewport": {"width": 375, "height": 700}, "color_scheme": "dark"}
HOSTILE = '<b id="planted">{{ 7|add:7 }}</b>'
FILE = f"---\nname: Reviewer\ndescription: Use when: {HOSTILE}\nmodel: opus\n---\nSecret recipe.\n"

pytestmark = pytest.mark.usefixtures("model")


def press(page, name):
    page.get_by_role("main").get_by_role("button", name=name, exact=True).click()


def confirm(page, name):
    press(page, name)
    page.get_by_role("dialog").get_by_role("button", name=name).click()


def test_an_admin_pastes_edits_overrides_resets_and_deletes(page_as, team):
    page = page_as("admin")
    page.goto(TAB)
    page.get_by_role("link", name="New subagent").click()
    page.get_by_text("Paste an agent’s Markdown file").click()
    page.get_by_label("Markdown with front matter").fill("No front matter")
    press(page, "Fill the form")
    expect(page.locator(".paste")).to_contain_text("cannot be read")
    page.get_by_label("Markdown with front matter").fill(FILE)
    press(page, "Fill the form")
    expect(page.get_by_label("Model")).to_have_value("high")
    press(page, "Add subagent")
    expect(page.locator(".errorlist")).to_contain_text("already a subagent named “reviewer”")
    expect(page.get_by_label("Instructions")).to_have_value("Secret recipe.")
    assert_accessible(page)
    page.get_by_label("Name").fill("Critic")
    press(page, "Add subagent")
    expect(page.locator(".subagent").last).to_contain_text(HOSTILE)

    page.get_by_role("link", name="Edit explore").click()
    page.get_by_label("Name").fill("scout")
    press(page, "Save")
    expect(page.locator(".subagent", has_text="scout")).to_contain_text("Changed")
    assert Override.objects.of(team.pk).get().fields == {"name": "scout"}
    assert_accessible(page)
    page.get_by_role("link", name="Edit scout").click()
    expect(page.get_by_role("button", name="Delete")).to_have_count(0)
    confirm(page, "Reset")
    expect(page.locator(".subagent h3")).to_have_text(["general", "explore", "reviewer", "Critic"])

    page.get_by_role("link", name="Edit Critic").click()
    page.get_by_label("Model").select_option("openai-compatible/scripted")
    press(page, "Save")
    expect(page.locator(".subagent").last).to_contain_text("openai-compatible/scripted")
    page.get_by_role("link", name="Edit Critic").click()
    confirm(page, "Delete")
    expect(page.get_by_text("No custom subagents yet")).to_be_visible()
    assert not Subagent.objects.of(team.pk).exists()


def test_a_member_sees_names_descriptions_and_models_and_no_control(page_as, actor_as):
    fields = {
        "name": "x" * 100,
        "description": "Writes docs. " * 40,
        "instructions": "Secret recipe.",
        "model": "xhigh",
    }
    catalog.subagent_create(actor=actor_as("admin"), **fields)
    page = page_as("member", **PHONE)

    page.goto(TAB)

    expect(page.locator(".subagent").last).to_contain_text(re.compile(r"x{100}.*Writes docs.*xhigh", re.DOTALL))
    expect(page.locator("main .button")).to_have_count(0)
    assert "Secret recipe" not in page.content()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert_accessible(page)


def test_the_transcript_nests_children_live_with_model_and_cost(worker, api, model, page_as, actor_as, monkeypatch):
    monkeypatch.setattr("runners.sessions.follow.POLL_SECONDS", 86_400)  # so that only a hint can bring news
    offer_tiers(actor_as("admin"))
    starting, working = held(delegate("Middle")), held(say(f"Found {HOSTILE}"))
    model.script("Root", starting, WAIT)
    model.script("Middle", delegate("Leaf", "explore"), WAIT)
    model.script("Leaf", working)
    root = api.start("Root")
    page = page_as("admin")
    page.goto(f"/t/acme/sessions/{root}/")
    leaf = page.locator(".step .child .child")

    starting.release()
    expect(leaf).to_contain_text(re.compile(r"explore.*Running.*openai-compatible/small", re.DOTALL))
    working.release()

    expect(page.locator("#heading")).to_contain_text("Completed")
    expect(leaf).to_contain_text(re.compile(r"Completed.*\$0\.0\d.*Found <b id", re.DOTALL))
    expect(page.locator(".gauges")).to_contain_text(f"${api.session(root)['total_cost']:.2f}")
    assert_accessible(page)
    leaf.get_by_role("link", name="explore").click()
    expect(page.locator(".answer")).to_contain_text("Found")
