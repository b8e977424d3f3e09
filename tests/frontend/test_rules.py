import pytest
from playwright.sync_api import expect

from agents.rules.services import rules_stored
from teams.models import AuditEntry
from tests.fixtures.browser import assert_accessible
from tests.fixtures.network import HOST
from tests.runners.sessions.test_attachments import picture
from tests.servers.model import call, say

URL = "/t/acme/settings/rules/"
GIVE_FILE = """(element, [type, name]) => {
  const data = new DataTransfer();
  data.items.add(new File(["text"], name));
  const options = { bubbles: true, cancelable: true, clipboardData: data, dataTransfer: data };
  element.dispatchEvent(type === "paste" ? new ClipboardEvent(type, options) : new DragEvent(type, options));
}"""


@pytest.mark.parametrize(("who", "status"), [("admin", 302), ("member", 403)])
def test_only_admins_change_the_rules(client_as, team, who, status):
    client = client_as(who)
    for fields in (
        {"action": "network", "network": "listed"},
        {"action": "add", "hosts": "https://A.example.com/x,\r\n*.example.org a.example.com. b.example.com"},
        {"action": "remove", "host": "b.example.com"},
        {"action": "approvals", "approvals": "risky", "patience_minutes": "5"},
    ):
        assert client.post(URL, fields).status_code == status
    rules = rules_stored(team.pk)
    changed = ("listed", ["*.example.org", "a.example.com"], "risky", 5, 4)
    stored = (
        rules.network,
        rules.hosts,
        rules.approvals,
        rules.patience_minutes,
        AuditEntry.objects.of(team.pk).count(),
    )
    assert stored == (changed if who == "admin" else ("ask", [], "none", 60, 0))
    assert ("Save network rule" in client.get(URL).text) == (who == "admin")


def test_a_refused_list_names_the_entry_and_keeps_what_was_typed(client_as, team):
    page = client_as("admin").post(URL, {"action": "add", "hosts": "good.example.com *.com"}).text
    assert "“*.com” is not a host" in page
    assert "good.example.com *.com</textarea>" in page
    assert rules_stored(team.pk).hosts == []


def test_attaching_files_and_allowing_a_host_in_the_browser(page_as, model, worker, site):
    fetch = call("bash", command=f"curl -s {site.url}")
    model.script("Match the design", fetch, say("I need that host."), fetch, say("Matched."), say("Read them."))
    page = page_as("admin")
    page.goto("/t/acme/sessions/")
    page.get_by_label("Task").fill("Match the design")
    for name, content in (("design.png", picture((600, 400))), ("notes.txt", b"notes"), ("mistake.txt", b"")):
        page.locator(".attach input").set_input_files({"name": name, "mimeType": "text/plain", "buffer": content})
    page.get_by_label("Remove mistake.txt").click()
    page.get_by_role("button", name="Start").click()

    expect(page.get_by_alt_text("design.png")).to_have_js_property("naturalWidth", 600)
    expect(page.locator(".prompt .file")).to_contain_text(["notes.txt"])
    expect(page.locator(".hosts")).to_contain_text("Not approved")
    box = page.get_by_label("Message", exact=True)
    box.evaluate(GIVE_FILE, ["paste", "pasted.txt"])
    box.evaluate(GIVE_FILE, ["drop", "dropped.txt"])
    assert_accessible(page)
    page.get_by_role("button", name="Allow for the team").click()
    expect(page.locator(".answer").last).to_have_text("Matched.")
    expect(page.locator(".hosts")).to_contain_text("Contacted")

    box.fill("Two more.")
    box.press("Enter")
    expect(page.locator(".turn").last.locator(".file")).to_contain_text(["pasted.txt", "dropped.txt"])
    expect(page.locator(".attach .file")).to_have_count(0)
    page.goto(URL)
    expect(page.locator(".list .host")).to_have_text(HOST)
    expect(page.get_by_label("Add hosts")).to_be_empty()
    assert_accessible(page)
