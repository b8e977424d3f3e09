from decimal import Decimal

import pytest
from django.urls import reverse

from agents.providers.catalog import PROVIDERS, Price, Tier
from agents.providers.holders import TeamHolder
from agents.providers.selection import default_model
from agents.providers.services import model_describe
from agents.usage.savings import trimming_record
from tests.fixtures.extensions import switch
from tests.fixtures.providers import ask
from tests.servers.model import Tokens, call, calls, say

USED = Tokens(10_000, 1000, cached=8000)


@pytest.fixture
def priced(model, actor_as):
    for name, tier, rate in (("scripted", Tier.HIGH, Decimal(10)), ("cheap", Tier.LOW, Decimal(1))):
        price = Price(input=rate, output=5 * rate, cache_read=rate / 10, cache_write=rate)
        provider = PROVIDERS["openai-compatible"]
        model_describe(holder=TeamHolder(actor_as("admin")), provider=provider, model=name, tier=tier, price=price)


def figures(body, kind):
    return {row["name"]: (row["amount"], row["dollars"] and Decimal(row["dollars"])) for row in body[kind]}


def test_each_saving_follows_from_real_calls(api, worker, model, priced, actor_as, client_as, team, other_team):
    switch(actor_as("admin"), on=["prewalk"])
    steps = [
        call("tasks", action="add", tasks=[{"id": "a", "title": "Write", "acceptance": "Written"}]),
        call("write", path="file", content="text"),
        say("Built."),
    ]
    model.script("Build", *(calls(step, tokens=USED) for step in steps))
    model.script("Look around", say("Seen.", tokens=USED))
    model.script("Ask", calls(call("agent", subagent="explore", prompt="Look around"), tokens=USED))
    api.run("Build")
    api.run("Ask")
    for owner in team, other_team:
        trimming_record(team_id=owner.pk, model=default_model(team), removed_bytes=40_000)

    body = api.get("/savings").json()

    # A call costs $0.078 on the dear model, $0.15 without the cache, and a tenth of each on the cheap one.
    assert figures(body, "measured") == {"caching": (40_000, Decimal("0.2304")), "trimming": (40_000, None)}
    assert figures(body, "estimated") == {
        "trimming": (10_000, Decimal("0.1")),
        "prewalk": (11_000, Decimal("0.0702")),
        "subagents": (11_000, Decimal("0.0702")),
    }
    page = client_as("member").get(reverse("usage", args=[team.slug])).text
    assert page.index("$0.23") < page.index("Estimated") < page.index("about $0.07")
    assert figures(api.get("/savings", params={"month": "2020-01"}).json(), "estimated")["prewalk"] == (0, 0)
    assert api.get("/savings", params={"month": "May"}).status_code == 400


def test_a_saving_with_no_price_is_not_zero(api, model, team):
    model.script("Hello", say("Hi.", tokens=USED))
    ask(team)

    assert figures(api.get("/savings").json(), "measured")["caching"] == (8000, None)
