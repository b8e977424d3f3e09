"""The cards of open requests, the "needs you" list and the tasks panel."""

import pytest
from playwright.sync_api import expect

from runners.sessions.models import Mail
from runners.sessions.services import session_create
from tests.fixtures.browser import assert_accessible
from tests.fixtures.extensions import open_request
from tests.servers.model import call, held, say


def test_a_question_from_the_list_to_its_answer(page_as, worker, model, actor_as):
    questions = [{"text": "Which <b>database</b>?", "choices": ["SQLite", "PostgreSQL"]}, {"text": "What name?"}]
    pause = held(call("tasks", action="complete", id="db", result="Chosen"))
    model.script(
        "Set up",
        call("tasks", action="add", tasks=[{"id": "db", "title": "Pick a database", "acceptance": "One is named"}]),
        call("ask_user", questions=questions, assumption="SQLite"),
        pause,
        call("ask_user", questions=[{"text": "Anything else?"}], assumption="No"),
        say("All set."),
    )
    page = page_as("member", viewport={"width": 1440, "height": 900})
    page.goto("/t/acme/needs-you/")
    expect(page.get_by_text("Nothing needs you")).to_be_visible()
    session_create(actor=actor_as("member"), prompt="Set up")
    expect(page.locator("#needs-you .badge")).to_have_text("1")
    page.get_by_role("link", name="Set up").click()

    card = page.get_by_role("form", name="The agent has 2 questions")
    card.get_by_label("PostgreSQL").check()
    card.get_by_role("button", name="Answer").click()
    expect(card.get_by_role("alert")).to_contain_text("Give an answer to each question")
    expect(page.locator("#panels")).to_contain_text("0 of 1 done")
    assert_accessible(page)
    card.get_by_label("Your own answer to question 2").fill("shop")
    card.get_by_role("button", name="Answer").click()

    expect(card).to_have_count(0)
    expect(page.locator(".remark")).to_contain_text("Which <b>database</b>?PostgreSQL")
    expect(page.locator("#needs-you")).to_be_hidden()
    pause.release()
    expect(page.locator("#panels")).to_contain_text("1 of 1 done")
    assert model.requests_for("Set up")[-1].results[1].endswith("A: PostgreSQL\n\nQ: What name?\nA: shop")

    expect(page.get_by_role("form", name="The agent has a question")).to_be_visible()
    page.get_by_label("Message", exact=True).fill("That is all.")
    page.keyboard.press("Enter")
    expect(page.locator(".answer")).to_have_text("All set.")
    expect(page.get_by_text("Withdrawn")).to_be_visible()
    expect(page.locator("#turns .spinner")).to_have_count(0)


def test_an_approval_keeps_its_note_while_another_arrives(page_as, model, actor_as):
    session = session_create(actor=actor_as("member"), prompt="Fetch")
    open_request(session, title="Allow this host?", detail="example.com\u202e<i>", team_wide=True)
    page = page_as("admin")
    page.goto(f"/t/acme/sessions/{session.pk}/")
    card = page.get_by_role("form", name="Allow this host?")
    expect(card.locator("pre")).to_have_text("example.com<U+202E><i>")
    card.get_by_label("Note for the agent").fill("Only docs.")

    open_request(session, detail="rm -r build")

    expect(page.get_by_role("button", name="Approve")).to_be_visible()
    expect(card.get_by_label("Note for the agent")).to_be_focused()
    card.get_by_role("button", name="Allow for the team").click()
    expect(card).to_have_count(0)
    answer = Mail.objects.of(session.pk).get().data
    assert (answer.outcome, answer.for_team, answer.note) == ("approved", True, "Only docs.")


@pytest.mark.parametrize(
    ("starter", "who", "buttons"),
    [
        ("member", "member", ["for this session"]),
        ("member", "admin", ["for this session", "for the team"]),
        ("owner", "member", []),
    ],
)
def test_a_card_offers_only_what_the_viewer_may_do(client_as, model, actor_as, starter, who, buttons):
    session = session_create(actor=actor_as(starter), prompt="Fetch")
    open_request(session, team_wide=True)

    page = client_as(who).get(f"/t/acme/sessions/{session.pk}/").text

    assert [each for each in ("for this session", "for the team") if f"Allow {each}" in page] == buttons
    assert ("Fetch" in client_as(who).get("/t/acme/needs-you/").text) == (who == starter)
