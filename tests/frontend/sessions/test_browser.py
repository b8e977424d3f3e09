"""Sessions as people meet them, in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from runners.sessions.models import Session
from teams.members import member_remove
from teams.models import Membership
from tests.fixtures.browser import assert_accessible
from tests.fixtures.sessions import eventually
from tests.frontend.sessions.logs import address, asked, called, finished_session, replied
from tests.servers.model import call, held, say

PHONE = {"viewport": {"width": 375, "height": 700}, "color_scheme": "dark"}
HOSTILE = '<img src=x onerror=alert(1)><b id="planted" hx-get="/" hx-trigger="load">{{ 7|add:7 }}</b>'
# Stands in for a network that drops: new sockets go nowhere unless `online` is set.
DROPPING_NETWORK = """
    const Real = WebSocket;
    window.online = true;
    window.WebSocket = function (address) {
        if (online) return (window.socket = new Real(address));
        const dead = { close() {} };
        setTimeout(() => dead.onclose({ code: 1006 }));
        return dead;
    };
"""


def start(page, prompt):
    page.goto("/t/acme/sessions/")
    page.get_by_label("Task").fill(prompt)
    page.get_by_label("Task").press("Enter")
    page.wait_for_url(re.compile(r"/sessions/.+/$"))


def send(page, text, button):
    page.get_by_label("Message").fill(text)
    page.get_by_role("button", name=button, exact=True).click()
    expect(page.get_by_label("Message")).to_have_value("")


def assert_fits_its_width(page):
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_from_the_setup_link_to_a_finished_session(server, model, page):
    model.script(
        "commonest words",
        call("write", path="count.py", content="print('one')\n"),
        call("edit", path="count.py", old_text="'one'", new_text="'two'"),
        call("bash", command="python3 missing.py"),
        call("bash", command="python3 count.py"),
        say("It prints **two**."),
    )
    page.goto(server.setup_link)
    page.get_by_label("Your name").fill("Owner")
    page.get_by_label("Email").fill("owner@example.com")
    page.get_by_label("Password").fill("a long test passphrase")
    page.get_by_label("Team name").fill("Acme")
    page.get_by_label("Team name").press("Enter")
    page.get_by_role("button", name="Check and continue").click()
    page.get_by_role("button", name="commonest words").click()
    assert_accessible(page)
    page.get_by_role("button", name="Start").click()

    expect(page.locator("#heading")).to_contain_text("Completed")
    expect(page.locator(".answer strong")).to_have_text("two")
    expect(page.locator(".step:visible")).to_have_text([re.compile(r"missing\.py.*No such file", re.DOTALL)])
    expect(page.locator(".gauges")).to_contain_text("/ 200k")
    page.get_by_text("4 tool calls").click()
    page.locator("summary", has=page.get_by_text("Edit", exact=True)).click()
    expect(page.locator(".diff span")).to_have_text(["-'one'", "+'two'"])
    page.locator("summary", has_text="python3 count.py").click()
    expect(page.locator(".step").last.locator("pre").last).to_have_text("two")
    assert_accessible(page)


def test_steering_queueing_stopping_and_going_on(page_as, worker, model):
    first, streamed, endless = (
        held(call("bash", command="true")),
        held(say("Half now. Half then."), midway=True),
        held(),
    )
    model.script("Tidy up", first, streamed, endless)
    page = page_as("member")
    start(page, "Tidy up")
    first.wait_arrived()
    expect(page.locator("#action")).to_contain_text("Thinking")

    send(page, "And then the docs", "Queue")
    send(page, "Use tabs", "Steer")
    expect(page.locator("#pending .prompt")).to_contain_text(["Queued until", "Not read yet"])
    assert_accessible(page)
    first.release()
    expect(page.locator("#draft")).to_contain_text("Half now.")
    expect(page.locator("#pending .plain")).to_have_text(["And then the docs"])
    streamed.release()
    endless.wait_arrived()
    expect(page.locator(".answer")).to_have_text("Half now. Half then.")
    expect(page.locator("#draft")).to_be_empty()

    page.get_by_role("button", name="Stop").click()
    expect(page.get_by_text("Stopped by member@example.com")).to_be_visible()
    endless.release()
    too_long = "x" * 900_000
    page.get_by_label("Message").evaluate("(box, text) => { box.value = text; box.hidden = true }", too_long)
    page.get_by_role("button", name="Send").click()
    expect(page.locator("#refused")).to_contain_text("Shorten it")
    assert page.get_by_label("Message").input_value() == too_long
    page.get_by_label("Message").evaluate("box => { box.value = ''; box.hidden = false }")
    send(page, "Go on", "Send")
    expect(page.locator("#heading")).to_contain_text("Completed")
    expect(page.locator("#turns .prompt .plain")).to_have_text(["Tidy up", "Use tabs", "And then the docs", "Go on"])

    page.get_by_role("button", name="Delete session").click()
    page.get_by_role("button", name="Cancel").click()
    page.get_by_role("button", name="Delete session").click()
    assert Session.unscoped.exists()
    page.get_by_role("button", name="Delete", exact=True).click()
    expect(page.get_by_text("No sessions yet")).to_be_visible()


def test_a_reconnect_leaves_no_gap_and_the_list_keeps_up(page_as, worker, model):
    gate = held(call("bash", command="echo 2"))
    model.script("Count", call("bash", command="echo 1"), gate, call("bash", command="echo 3"), say("Counted."))
    page, listing = page_as("member"), page_as("admin", **PHONE)
    page.add_init_script(DROPPING_NETWORK)
    start(page, "Count")
    gate.wait_arrived()
    page.locator(".step summary").click()
    listing.goto("/t/acme/sessions/")
    expect(listing.locator(".session-row")).to_contain_text("Running")

    page.evaluate("online = false; socket.close()")
    expect(page.locator("#offline")).to_be_visible()
    gate.release()
    eventually(Session.unscoped.filter(status="completed").exists)
    page.evaluate("online = true")

    expect(page.locator(".answer")).to_have_text("Counted.")
    expect(page.locator(".step .mono")).to_have_text(["echo 1", "echo 2", "echo 3"])
    expect(page.locator(".step pre")).to_have_text(["echo 1", "1"])  # the row that was opened still is
    expect(page.locator("#offline")).to_be_hidden()
    expect(listing.locator(".session-row")).to_contain_text("Completed")
    assert_fits_its_width(listing)
    assert_accessible(listing)


@pytest.mark.usefixtures("worker")
def test_hostile_text_stays_text_live_and_after_a_reload(page_as, model):
    gate = held(call("unknown", path=HOSTILE))
    answer = f"{HOSTILE} ![chart](http://localhost:1/leak) [link](javascript:alert(1))"
    model.script("planted", gate, call("bash", command=f"echo '{HOSTILE}'; false"), say(answer, thinking=HOSTILE))
    page = page_as("member", **PHONE)
    start(page, HOSTILE)
    send(page, HOSTILE, "Queue")
    gate.release()

    for _ in ("live", "reloaded"):
        expect(page.locator(".answer")).to_contain_text([HOSTILE, "Done."])
        expect(page.locator("h1")).to_have_text(HOSTILE)
        expect(page.locator(".excerpt").last).to_contain_text(HOSTILE)
        expect(page.locator("#planted, main img, a[href^=javascript]")).to_have_count(0)
        assert_fits_its_width(page)
        page.reload()
    assert_accessible(page)


def test_a_teammate_reads_a_long_turn_in_parts_until_removed(page_as, actor_as, model):
    commands = (called("bash", {"command": f"step {number}"}, is_error=number > 180) for number in range(200))
    session = finished_session(actor_as("admin"), asked("Long task"), *commands, replied("All done."))
    page = page_as("member")
    page.goto(address(session))

    expect(page.locator(".answer")).to_be_in_viewport()
    expect(page.get_by_text("Read-only")).to_be_visible()
    expect(page.locator("#composer")).to_have_count(0)
    page.get_by_role("button", name="Show earlier steps").click()
    expect(page.get_by_text("Long task")).to_be_visible()
    expect(page.locator(".step")).to_have_count(200)

    member_remove(actor=actor_as("admin"), membership_id=Membership.unscoped.get(role="member").pk)
    expect(page.locator("#gone")).to_be_visible()
