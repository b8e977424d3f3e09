from ipaddress import ip_network

import pytest
from django.urls import reverse
from playwright.sync_api import expect

from agents.rules.services import hosts_add
from runners.sandbox.layout import PYTHON
from tests.fixtures.browser import assert_accessible
from tests.fixtures.network import HOST, Echo, serving
from tests.servers.model import call, say

APP = """<!doctype html><meta charset="utf-8"><title>Orders</title><link rel="icon" href="data:,">
<form onsubmit="order(); return false">
<label>Name <input id="buyer" name="name"></label><label>Email <input type="email" name="email"></label>
<label>Password <input type="password" id="secret"></label>
<label>Size <select id="size"><option value="s">Small<option value="l">Large</select></label>
<button>Order</button></form><h1 id="thanks"></h1>
<script>
async function order() {
  confirm("Really?");
  await fetch("/missing");
  thanks.textContent = `Thanks, ${buyer.value} (${size.value})`;
  console.log("ordered");
  undefinedFunction();
}
</script>"""
SERVE = f"""{PYTHON[0]} -m http.server 8000 -b 127.0.0.1 >/dev/null 2>&1 &
until curl -so /dev/null localhost:8000; do sleep 0.05; done"""


def step(action, target="", text=""):
    return call("browser", action=action, target=target, text=text)


@pytest.mark.timeout(120)
def test_the_agent_fills_in_its_own_app_and_the_screenshot_shows(api, model, worker, team, page_as, actor_as, settings):
    def click_by_ref(request):
        line = next(line for line in api.results(session)[-1]["text"].splitlines() if 'button "Order"' in line)
        return step("click", line.partition("[ref=")[2].partition("]")[0])

    settings.RETINUE_ALLOWED_NETWORKS = [ip_network(HOST)]
    hosts_add(actor=actor_as("admin"), hosts=HOST)
    with serving(Echo) as outside:
        steps = {
            "written": call("write", path="index.html", content=APP),
            "served": call("bash", command=SERVE),
            "early": step("read"),
            "opened": step("open", "localhost:8000"),
            "named": step("type", "#buyer", "Zoë"),
            "password": step("type", "#secret", "not-a-real-one"),
            "selected": step("type", "#size", "Large"),
            "clicked": click_by_ref,
            "console": step("console"),
            "stale": step("click", "e999"),
            "resized": step("resize", text="600 × 400"),
            "screenshot": step("screenshot"),
            "closed": step("close"),
            "outside": step("open", outside.url),
        }
        model.script("try it", *steps.values(), say("It works."))
        session = api.start("try it")
        ended = api.wait(session, "waiting", seconds=100)

    said = dict(zip(steps, (result["text"] for result in api.results(session)), strict=True))
    hosts = [each["host"] for each in api.get(f"/sessions/{session}/hosts").json()["results"]]
    assert "No page is open" in said["early"]
    assert said["opened"].startswith('<untrusted source="http://localhost:8000/"'), said["opened"]
    assert "Thanks, Zoë (l)" in said["clicked"]
    assert "Accepted a dialog (confirm): Really?" in said["clicked"]
    assert "2 unread error(s)" in said["clicked"]
    for line in ("HTTP 404 for GET http://localhost:8000/missing", "log: ordered", "undefinedFunction is not defined"):
        assert line in said["console"]
    assert "no element e999" in said["stale"]
    assert "hello from outside" in said["outside"]
    assert hosts == [HOST]
    assert ended["status"] == "completed"

    page = page_as("admin")
    page.goto(reverse("session-detail", args=[team.slug, session]))
    screenshot = page.locator(".step .files img")
    expect(screenshot).to_be_visible()
    expect(screenshot).to_have_js_property("naturalWidth", 600)
    page.goto(reverse("web-search", args=[team.slug]))
    assert_accessible(page)


def test_without_chromium_the_tab_names_the_fix(api, model, start_worker, client_as, team, monkeypatch):
    monkeypatch.setattr("runners.sandbox.chromium._PACKAGED", ())
    model.script("try it", step("open", "localhost:8000"), say("I cannot."))

    with start_worker():
        [result] = api.results(api.run("try it")["id"])
        tab = client_as("member").get(reverse("extensions", args=[team.slug])).text

    assert "no tool named browser" in result["text"]
    assert "apt-get install chromium" in tab
