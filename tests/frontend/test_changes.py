import pytest
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect

from frontend.changes.rows import rows_of
from runners.sessions.models import Session
from tests.fixtures.browser import assert_accessible
from tests.fixtures.repositories import CHECK, SHOP, TOKEN, passes_its_test
from tests.servers.model import call, say


@pytest.mark.usefixtures("worker")
def test_from_connecting_github_to_a_pull_request(page_as, model, github, github_api, tmp_path):
    model.script(
        "Fix the total",
        call("edit", path="cart.py", old_text="max(prices)", new_text="0 + sum(prices)"),
        call(
            "bash", command="seq 2000 > long.txt; echo '<img src=x>' > '<b>.html'; mv README.md README; cp /bin/true ."
        ),
        say("It adds now."),
        call("bash", command=f"sed -i 's/0 + //' cart.py; rm true; {CHECK}"),
        say("The zero is gone."),
    )
    page = page_as("admin")
    page.goto("/t/acme/repositories/")
    page.get_by_label("Access token").fill(TOKEN)
    page.get_by_role("button", name="Connect").click()
    page.get_by_label("Repository").fill(f"git@github.com:{SHOP}.git")
    assert_accessible(page)
    page.get_by_role("button", name="Add").click()
    page.get_by_label("Set-up script").fill("echo one\necho two")
    page.get_by_label("Check commands").fill(CHECK)
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("1 check")).to_be_visible()

    page.goto("/t/acme/sessions/")
    page.get_by_label("Repository").fill(SHOP)
    page.get_by_label("Task").fill("Fix the total")
    page.get_by_role("button", name="Start").click()
    expect(page.get_by_text("Set-up finished")).to_be_visible()
    page.get_by_role("link", name="Review changes").click()

    expect(page.get_by_text("<img src=x>")).to_be_visible()
    expect(page.get_by_text("A binary file.")).to_be_visible()
    cart = page.locator('[data-path="cart.py"]')
    for line, text in (("Comment on removed line 5", "Never mind."), ("Comment on line 5", "Drop the zero.")):
        cart.get_by_label(line).click()
        page.get_by_label("Comment", exact=True).fill(text)
        page.keyboard.press("Enter")
        expect(cart.locator("p.line-comment", has_text=text)).to_be_visible()
    page.get_by_text("2 comments for your next message").click()
    page.get_by_label("Delete the comment").first.click()
    expect(page.get_by_text("Never mind.")).to_have_count(0)
    assert_accessible(page)
    page.locator('[data-path="long.txt"] summary').click()
    expect(page.get_by_label("Comment on line 2000")).to_be_attached()
    page.get_by_role("button", name="Send review").click()

    expect(page.get_by_text("The zero is gone.")).to_be_visible()
    assert "cart.py:5\n>     return 0 + sum(prices)\nDrop the zero." in page.locator(".prompt").last.inner_text()
    page.get_by_role("link", name="Review changes").click()
    expect(page.get_by_text("for your next message")).to_be_hidden()
    page.get_by_role("button", name="Open pull request").click()

    expect(page.get_by_role("link", name="Pull request")).to_have_attribute("href", f"{github.url}/{SHOP}/pull/1")
    [pull] = github_api.pulls
    assert "`admin@example.com`" in pull["body"]
    assert pull["head"]["ref"] == f"retinue/{Session.unscoped.get().pk}"
    assert passes_its_test(github, pull["head"]["ref"], tmp_path / "clone")


def test_comments_are_their_authors_own_and_refusals_keep_what_was_typed(api, client_as, model, worker, shop, settings):
    model.script("Change", call("bash", command="echo one > new.txt"))
    session_id = api.run("Change", repository=SHOP)["id"]
    url, admin, owner = f"/t/acme/sessions/{session_id}/", client_as("admin"), client_as("owner")
    place = {"path": "new.txt", "line": 1, "quote": "one"}

    assert admin.post(f"{url}changes/comment/", place | {"text": " "}).text == "Write a comment first."
    admin.post(f"{url}changes/comment/", place | {"text": "Say two."})
    assert "Say two." not in owner.get(f"{url}changes/").text
    assert "Comment on" not in client_as("member").get(f"{url}changes/").text
    refused = admin.post(f"{url}changes/publish/", {"title": "Kept title", "body": TOKEN}).text
    assert "stored secrets" in refused
    assert "Kept title" in refused

    settings.RETINUE_WORKSPACE_DAYS = 0
    worker.remove_idle_workspaces()
    for _ in range(2):
        assert admin.post(f"{url}send/", {"text": "Also", "mode": "steer", "idempotency_key": "a"}).status_code == 204
    api.wait(session_id)

    said = [each["data"]["text"] for each in api.events(session_id, "message.user")]
    assert said == ["Change", "Also\n\nReview comments:\n\nnew.txt:1\n> one\nSay two."]
    assert "restored from its last checkpoint" in admin.get(url).text


_lines = st.lists(st.tuples(st.sampled_from("+- "), st.text(st.characters(codec="utf-8", exclude_characters="\n"))))


@given(_lines, st.sampled_from(["a.py", "a.html", "Makefile", "a.unknown"]))
def test_every_line_of_a_hunk_gets_one_numbered_row(lines, path):
    patch = "--- a/a\n+++ b/a\n@@ -3,9 +7,9 @@\n" + "".join(f"{sign}{text}\n" for sign, text in lines)

    _, *rows = rows_of(path, patch)

    assert len(rows) == len(lines)
    assert [row.old for row in rows if row.old] == [*range(3, 3 + sum(sign != "+" for sign, _ in lines))]
    assert [row.new for row in rows if row.new] == [*range(7, 7 + sum(sign != "-" for sign, _ in lines))]
    assert all(row.html.count("<") == 2 * row.html.count("</span>") for row in rows)


def test_comments_go_with_a_message_that_opens_with_a_path_and_not_with_a_command(api, client_as, model, worker):
    session_id = api.run("Change")["id"]
    url, admin = f"/t/acme/sessions/{session_id}/changes/", client_as("admin")
    admin.post(f"{url}comment/", {"path": "a", "line": 1, "quote": "one", "text": "Say two."})

    for text in "/compact", "/project/a is wrong":
        admin.post(f"{url}review/", {"text": text})
        api.wait(session_id)

    said = [event["data"]["text"] for event in api.events(session_id, "message.user")]
    assert ["Say two." in each for each in said] == [False, False, True]
