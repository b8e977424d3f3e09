import threading

import pytest

from agents.models import UsageRecord
from runners.extensions.session_title.runtime import needs_title
from teams.scrubbing import without_private
from tests.fixtures.repositories import TOKEN
from tests.fixtures.sessions import eventually
from tests.fixtures.subagents import WAIT, children, delegate, offer_tiers
from tests.servers.model import call, fail, held, say

TASK = "Hello there, could you have a look at why the cart adds up wrongly for coupons?"


def titles_settled():
    eventually(lambda: not any(thread.name == "title" for thread in threading.enumerate()))


def test_a_low_tier_call_names_the_session_once_and_holds_nothing_up(api, worker, model, actor_as, team):
    offer_tiers(actor_as("admin"))
    model.title = held(say('"Fix coupon totals."'))
    model.script(TASK, call("bash", command="true"))

    session = api.run(TASK)
    api.message(session["id"], "Thanks.")

    assert (api.wait(session["id"])["status"], session["title"]) == ("completed", TASK)
    model.title.release()
    titles_settled()
    assert api.session(session["id"])["title"] == "Fix coupon totals"
    [request] = model.title_requests
    assert (request.model, request.tools) == ("small", [])
    assert UsageRecord.objects.of(team.pk).filter(purpose="title").count() == 1
    spent = sum(UsageRecord.objects.of(team.pk).values_list("cost", flat=True))
    assert api.session(session["id"])["total_cost"] == pytest.approx(float(spent))


@pytest.mark.parametrize(
    "reply", [fail(500, times=None), say("Sure!\nFirst I will"), say("Fix", stop="length"), say("")]
)
def test_a_failed_call_or_a_poor_reply_changes_nothing(api, worker, model, reply):
    model.title = reply

    session = api.run(TASK)
    titles_settled()

    assert len(model.title_requests) == 1
    assert api.session(session["id"]) == session


def test_private_text_and_stored_secrets_enter_no_title(api, worker, model, shop):
    model.title = held(say(f"Rotate {TOKEN}"))
    session = api.run(f"<PRIVATE>Falcon\ndeal</private>Rotate {TOKEN} and restart every one of the deployments we run")
    model.title.release()
    titles_settled()

    assert session["title"].startswith("Rotate [secret] and")
    assert api.session(session["id"])["title"] == "Rotate [secret]"
    assert not any(word.encode() in model.title_requests[0].raw for word in ("Falcon", TOKEN))


@pytest.mark.parametrize(
    ("task", "title"),
    [("Plan the <Private>Falcon</private> deal", "A task for explore"), ("Plan the private deal", "Look up Falcon")],
)
def test_a_childs_title_repeats_no_private_text(api, worker, model, task, title):
    model.script("Plan", delegate("Look up Falcon", "explore"), WAIT)

    assert [child["title"] for child in children(api, api.run(task)["id"])] == [title]


@pytest.mark.parametrize(
    ("text", "left"),
    [("a<private>b<private>c</private>d</ private >e", "ae"), ("a<private>b", "a"), ("a</private>b", "ab")],
)
def test_private_parts_may_be_nested_or_unclosed(text, left):
    assert without_private(text) == left


@pytest.mark.parametrize(
    ("task", "expected"),
    [("Fix the cart", False), ("Fix the cart\n\nDetails", False), ("Hi,\nfix it", True), (TASK, True), ("", False)],
)
def test_a_good_first_line_needs_no_call(task, expected):
    assert needs_title(task) == expected
