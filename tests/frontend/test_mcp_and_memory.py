from playwright.sync_api import expect

from tests.fixtures.browser import assert_accessible
from tests.fixtures.memory import remember
from tests.servers.mcp_server import mcp_server


def test_an_admin_signs_in_to_a_server_and_allows_a_tool(page_as, mcp_admin):
    page = page_as("admin")
    with mcp_server(protected=True) as server:
        page.goto("/t/acme/mcp/")
        page.get_by_label("Name").fill("Tracker")
        page.get_by_label("Address").fill(server.url)
        assert_accessible(page)
        page.get_by_role("button", name="Add and connect").click()
        page.get_by_role("link", name="Continue").click()
        expect(page.get_by_text("Connected to tracker")).to_be_visible()

    page.get_by_label("createIssue").check()
    page.get_by_role("button", name="Save", exact=True).click()

    expect(page.get_by_text("1 of 5 allowed")).to_be_visible()
    assert_accessible(page)


def test_memory_is_switched_on_and_a_note_is_found_edited_and_given(page_as, api, worker, model):
    page = page_as("admin")
    page.goto("/t/acme/memory/")
    page.get_by_role("button", name="Switch on").click()
    expect(page.get_by_role("button", name="Switch off")).to_be_visible()
    model.script("Learn", remember("Deploy on Monday."), remember("Tests use pytest."))
    api.run("Learn our habits")

    page.get_by_label("Search notes").fill("deploying")
    page.keyboard.press("Enter")
    expect(page.get_by_role("link", name="Learn our habits")).to_have_count(1)
    assert_accessible(page)
    page.get_by_role("link", name="Edit").click()
    page.get_by_label("Note").fill("Deploy on Tuesday.")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("edited by admin@example.com")).to_be_visible()

    page.goto(f"/t/acme/sessions/{api.run('Deploy')['id']}/")
    expect(page.locator("details.help", has_text="Started with 1 note")).to_contain_text("Deploy on Tuesday.")
