"""Budgets under a real worker."""

from decimal import Decimal

from django.db.models import Sum

from tests.fixtures.providers import turns
from tests.fixtures.sessions import eventually
from tests.servers.model import Tokens, say


def test_a_spent_budget_pauses_a_session_and_raising_it_resumes_it(api, worker, model, admin_post):
    admin_post("usage", tree_tokens=10)
    paused = api.wait(api.start("Hello"), "waiting")
    assert (paused["waiting_for"], model.requests) == ("budget", [])
    assert "too little left" in api.run("Hello", unattended=True)["error"]

    admin_post("usage", tree_tokens=100_000)
    assert api.wait(paused["id"])["status"] == "completed"


def test_fifty_sessions_at_once_spend_no_more_than_the_budget(api, start_worker, model, team, admin_post):
    admin_post("model-provider-describe", "openai-compatible", model="scripted", input=1, output=10)
    admin_post("usage", month_dollars="1.50")
    # The model takes all the output that it is allowed, the worst that it can do.
    model.script("Hello", lambda request: say("Hi.", tokens=Tokens(len(request.raw) // 4, request.max_output_tokens)))
    for _ in range(50):
        api.start("Hello")

    def at_rest():
        page = api.get("/sessions").json()
        sessions = page["results"]
        while page["next"]:
            page = api.get(page["next"]).json()
            sessions += page["results"]
        done = all(each["status"] == "completed" or "too little left" in (each["error"] or "") for each in sessions)
        return done and sessions

    with start_worker():
        sessions = eventually(at_rest, seconds=90)

    spent = turns(team).aggregate(cost=Sum("cost"))["cost"]
    assert Decimal("1.40") < spent <= Decimal("1.50")
    assert len(sessions) == 50
    assert sum(each["status"] == "completed" for each in sessions) == len(model.requests) == turns(team).count() < 10
