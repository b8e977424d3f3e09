from decimal import Decimal

import pytest

from agents.llm.failures import ModelFailure
from agents.providers.selection import default_model
from retinue.core.interrupt import Interrupt, Interrupted
from tests.fixtures.providers import ask, turns
from tests.servers.model import Tokens, call, cut, fail, held, say


@pytest.fixture
def priced(admin_post):
    return lambda **rates: admin_post("model-provider-describe", "openai-compatible", model="scripted", **rates)


@pytest.mark.parametrize(
    ("tokens", "cost"),
    [(Tokens(10_000, 1_000, cached=8_000), "0.0148"), (Tokens(300_000, 1_000), "1.215")],
    ids=["cached tokens are cheaper", "long input is dearer"],
)
def test_a_call_is_recorded_at_the_published_price(team, vendor, connect, person, tokens, cost):
    connect("openai")
    vendor.script("Hello", say("Hi.", tokens=tokens))
    metered = ask(team, user=person("member"), subagent="scout")

    record = turns(team).get()
    assert metered.cost == record.cost == Decimal(cost)
    assert (record.input_tokens, record.cache_read_tokens, record.output_tokens) == (tokens.input, tokens.cached, 1000)
    assert (record.model, record.account, record.user, record.subagent) == (
        "openai/gpt-6.2-sol",
        "team",
        person("member"),
        "scout",
    )
    assert metered.context_window == 1_050_000


def test_an_unknown_price_is_not_zero_and_a_recorded_cost_never_changes(team, model, priced):
    model.script("Hello", say("Hi.", tokens=Tokens(1000, 100)))
    ask(team)
    priced(input=1, output=10)
    ask(team)
    priced(input=0, output=0)
    ask(team)

    assert [record.cost for record in turns(team).order_by("pk")] == [None, Decimal("0.002"), 0]


def test_without_a_budget_a_call_is_one_read_and_one_insert(team, model, django_assert_num_queries):
    choice = default_model(team)
    with django_assert_num_queries(2):
        ask(team, model=choice)


def test_a_refused_call_costs_nothing(team, model):
    model.script("Hello", fail(429))
    with pytest.raises(ModelFailure):
        ask(team)

    assert not turns(team).exists()


def test_a_call_that_is_dropped_halfway_is_estimated(team, model):
    interrupt = Interrupt()
    model.script("Stop", held(say("word " * 100), midway=True))
    model.script("Cut", cut(say("word " * 100)))
    with pytest.raises(Interrupted):
        ask(team, "Stop " * 80, interrupt=interrupt, on_delta=lambda deltas: interrupt.fire())
    with pytest.raises(ModelFailure):
        ask(team, "Cut " * 100)

    assert [(record.estimated, record.input_tokens) for record in turns(team)] == [(True, 108)] * 2


def test_a_stream_cut_inside_a_call_is_estimated(team, model):
    model.script("Hello", cut(call("write", content="word " * 800)))
    with pytest.raises(ModelFailure):
        ask(team)

    assert turns(team).get().output_tokens > 400


@pytest.mark.parametrize("tokens", [Tokens(100, -900), Tokens(10**30, 1), Tokens(100, 2**31)])
def test_a_count_that_cannot_be_true_is_replaced_by_an_estimate(team, model, priced, tokens):
    priced(input=1, output=10)
    model.script("Hello", say("Hi.", tokens=tokens))
    ask(team)

    record = turns(team).get()
    assert record.estimated
    assert 0 < record.cost < 1


def test_what_the_cache_saved_is_recorded_under_a_budget_too(team, model, priced, admin_post):
    priced(input=10, output=10, cache_read=1)
    admin_post("usage", month_dollars=50)
    model.script("Hello", say("Hi.", tokens=Tokens(2000, 100, cached=1000)))
    ask(team)

    assert turns(team).get().cache_saving == Decimal("0.009")


def test_an_endpoint_that_reports_no_usage_is_estimated(team, model):
    model.script("Hello", say("word " * 100, tokens=Tokens(0, 0)))
    usage = ask(team, "Hello " * 100).reply.usage

    assert (usage.input_tokens, usage.output_tokens, turns(team).get().estimated) == (158, 133, True)
