from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest
from django.db import connection
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from agents.llm.failures import ModelFailure
from agents.llm.messages import Request, Usage, UserMessage
from agents.providers.catalog import Price
from agents.providers.prices import cost_of
from agents.signals import budget_raised
from agents.usage import budgets, sizes, tallies
from agents.usage.budgets import Budget, BudgetSpent, next_month
from agents.usage.tallies import Amount
from tests.fixtures.providers import ask, error_of, turns
from tests.servers.model import Tokens, fail, held, say


@pytest.fixture(autouse=True)
def _forget_earlier_counts():
    sizes._counted.clear()


@pytest.fixture
def costly(model):
    """Each call takes 1,000 tokens."""
    model.script("Hello", say("Hi.", tokens=Tokens(100, 900)))
    return model


@pytest.fixture
def raised():
    team_ids = []

    def note(team_id, **_):
        team_ids.append(team_id)

    budget_raised.connect(note)
    yield team_ids
    budget_raised.disconnect(note)


@pytest.fixture
def open_call(transactional_db, team, model):
    """Starts a call that the model holds. `finish()` lets it end."""
    step = held(say("Hi.", tokens=Tokens(100, 900)))
    model.script("Slow", step)

    def call():
        try:
            ask(team, "Slow", root="slow")
        finally:
            connection.close()

    def start():
        future = pool.submit(call)
        step.wait_arrived()
        return lambda: step.release() or future.result()

    with ThreadPoolExecutor(1) as pool:
        yield start
        step.release()


def calls_until_spent(team, **options):
    for made in range(100):
        try:
            ask(team, max_output_tokens=900, **options)
        except BudgetSpent as spent:
            return made, spent
    raise AssertionError("The budget never ran out.")


def test_a_monthly_budget_counts_what_was_spent_before_it_was_set(team, costly, admin_post):
    ask(team)
    tallies.fold_all()
    ask(team)
    admin_post("usage", month_tokens=40_500)
    made, spent = calls_until_spent(team)

    assert made == 38
    assert "monthly budget has too little left" in str(spent)
    assert spent.retry_at == next_month(timezone.now())
    assert turns(team).filter(tallied=False).count() <= tallies.FOLD_AFTER


def test_last_months_calls_and_other_teams_do_not_count(team, other_team, costly, admin_post):
    for each in (team, other_team) * 2:
        ask(each)
    turns(team).update(created_at=timezone.now() - timedelta(days=32))
    admin_post("usage", month_tokens=2_500)

    assert calls_until_spent(team)[0] == 2


def test_a_tree_shares_one_budget(team, costly, admin_post):
    admin_post("usage", tree_tokens=4_000)
    ask(team, max_output_tokens=900)
    made, spent = calls_until_spent(team, session="child")

    assert (made, spent.retry_at) == (3, None)
    assert ask(team, root="another").reply


def test_near_its_end_a_budget_shortens_the_reply(team, model, admin_post):
    admin_post("usage", month_tokens=5_000)
    ask(team)

    assert model.requests[0].max_output_tokens == 5_000 - sizes.REQUEST_MARKUP - sizes.ITEM_MARKUP - len("Hello")


def test_chatgpt_takes_no_limit_so_its_longest_reply_is_reserved(team, sign_in, admin_post):
    sign_in("chatgpt")
    admin_post("usage", month_tokens=100_000)
    with pytest.raises(BudgetSpent):
        ask(team, max_output_tokens=100)
    admin_post("usage", month_tokens=130_000)
    assert ask(team).reply


def test_a_money_budget_needs_a_price(team, costly, admin_post, raised):
    admin_post("usage", month_dollars="0.03")
    with pytest.raises(BudgetSpent, match=r"price of openai-compatible/scripted is unknown. An admin"):
        ask(team)
    admin_post("model-provider-describe", "openai-compatible", model="scripted", input=10, output=10)
    made, spent = calls_until_spent(team)

    assert (raised, made) == ([team.pk], 3)
    assert "too little left" in str(spent)
    assert "$" not in str(spent)


def test_a_team_cannot_price_its_way_past_the_operators_grant(team, costly, admin_post, operator_post, raised):
    operator_post("platform-grant", team.slug, granted="on", dollars="0.03")
    admin_post("model-provider-describe", "openai-compatible", model="scripted", input=0, output=0)
    with pytest.raises(BudgetSpent, match="The operator can set a price"):
        ask(team)
    raised.clear()
    operator_post("platform-model-provider-describe", "openai-compatible", model="scripted", input=10, output=10)
    made, spent = calls_until_spent(team)

    assert (raised, made) == ([team.pk], 3)
    assert "The operator can raise it" in str(spent)


def test_a_grant_does_not_limit_the_teams_own_account(team, connect, operator_post):
    connect("openai")
    operator_post("platform-grant", team.slug, granted="on", tokens=0)

    assert ask(team).reply


def test_only_raising_a_budget_wakes_sessions(team, admin_post, raised):
    counts = []
    for limit in (100, 50, 51, ""):
        admin_post("usage", tree_tokens=limit)
        counts.append(len(raised))

    assert counts == [0, 0, 1, 2]


@pytest.mark.parametrize("fields", [{"month_dollars": "-1"}, {"month_dollars": "NaN"}, {"tree_tokens": 10**30}])
def test_a_bad_budget_is_refused(admin_post, fields):
    assert error_of(admin_post("usage", **fields))


def test_a_refused_call_gives_its_reservation_back(team, model, admin_post):
    admin_post("usage", month_tokens=5_000)
    model.script("Hello", fail(503))
    with pytest.raises(ModelFailure):
        ask(team)

    assert ask(team).reply
    assert turns(team).count() == 1


def test_an_open_call_holds_its_share_until_it_ends(team, open_call, admin_post):
    admin_post("usage", month_tokens=10_000)
    finish = open_call()
    turns(team).update(held_until=timezone.now())
    budgets.renew_holds()
    tallies.fold_all()

    with pytest.raises(BudgetSpent) as spent:
        ask(team)
    assert spent.value.only_held
    assert spent.value.retry_at < timezone.now() + timedelta(seconds=5)
    finish()
    assert ask(team).reply


def test_a_hold_that_nobody_renews_lapses_and_a_late_reply_still_counts(team, open_call, admin_post):
    admin_post("usage", month_tokens=10_000)
    finish = open_call()
    turns(team).update(held_until=timezone.now())

    assert ask(team).reply
    tallies.fold_all()
    finish()
    assert tallies.spent([team.pk], "tree:slow")[team.pk].tokens >= 1_000


def test_what_the_provider_has_counted_is_not_bounded_again():
    first = (UserMessage(text="茶" * 1000),)
    request = Request(system="", messages=first)
    assert sizes.input_bound("session", request) > 3000
    sizes.remember("session", request, 700)

    longer = Request(system="", messages=(*first, UserMessage(text="more")))
    assert sizes.input_bound("session", longer) == 700 + sizes.ITEM_MARKUP + 4
    compacted = Request(system="", messages=(UserMessage(text="x" * 5000),))
    assert sizes.input_bound("session", compacted) > 5000


def test_a_month_ends_in_utc():
    assert next_month(datetime.fromisoformat("2027-01-01T00:30+02:00")) == datetime(2027, 1, 1, tzinfo=UTC)


rates = st.decimals(0, 100, places=6)


@given(
    st.decimals(0, 5, places=6),
    st.builds(Price, input=rates, output=rates, cache_read=rates, cache_write=rates),
    st.data(),
)
def test_no_split_of_an_allowed_call_costs_more_than_the_budget(limit, price, data):
    bound = data.draw(st.integers(0, 50_000))
    room = Budget("scope", "It", limit, 10**6, None).output_room(Amount(0, Decimal(0)), bound, price)
    if room > 0:
        read = data.draw(st.integers(0, bound))
        written = data.draw(st.integers(0, bound - read))
        usage = Usage(input_tokens=bound, output_tokens=room, cache_read_tokens=read, cache_write_tokens=written)
        assert cost_of(usage, price) <= limit
