from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from agents.llm.failures import FailureKind, ModelFailure
from agents.models import DeviceLogin, TeamCredential
from agents.providers.logins.attempts import poll_due_logins
from agents.providers.selection import default_model
from agents.providers.setup import setup_for
from teams.models import Membership
from tests.fixtures.providers import ask, copilot_entry

both = pytest.mark.parametrize("provider", ["github-copilot", "chatgpt"])


@pytest.fixture
def begin(subscription, admin_post):
    def start(provider, **behaviour):
        login = subscription(provider)
        vars(login).update(behaviour)
        assert "/logins/" in admin_post("model-login-start", provider).url
        return login

    return start


@pytest.fixture
def poll(team):
    """One round of the worker's polling, with the attempt changed first. Returns the attempt."""

    def once(**changes):
        attempts = DeviceLogin.objects.of(team.pk)
        attempts.update(**changes)
        poll_due_logins()
        return attempts.get()

    return once


@both
def test_a_login_waits_for_approval(team, begin, poll, provider):
    login = begin(provider)
    assert [poll().state, poll().state] == ["pending", "pending"]
    login.approved = True
    attempt = poll()

    assert (attempt.state, attempt.poll_at, attempt.unseal()) == ("connected", None, "")
    assert ask(team).reply.message.text == "Done."


@both
def test_the_first_poll_waits_an_interval(begin, poll, provider):
    login = begin(provider, interval=5)

    assert (poll().interval, login.polls) == (5, 0)


@pytest.mark.parametrize(
    ("provider", "answer", "interval"),
    [
        ("github-copilot", (200, {"error": "slow_down", "interval": 12}), 12),
        ("github-copilot", (200, {"error": "slow_down"}), 5),
        ("chatgpt", (429, {"error": {"code": "slow_down"}}), 5),
        ("chatgpt", (503, {}), 0),
        ("github-copilot", (502, {}), 0),
    ],
)
def test_polling_slows_down_and_outlasts_an_outage(begin, poll, provider, answer, interval):
    begin(provider).answers.append(answer)
    attempt = poll()

    assert (attempt.state, attempt.interval) == ("pending", interval)
    assert timedelta(seconds=interval - 2) < attempt.poll_at - timezone.now() <= timedelta(seconds=interval)


@pytest.mark.parametrize(
    ("provider", "answer", "problem"),
    [
        ("github-copilot", (200, {"error": "access_denied"}), "declined"),
        ("github-copilot", (200, {"error": "expired_token"}), "expired"),
        ("github-copilot", (200, {"error": "token_expired"}), "expired"),
        ("github-copilot", (200, {"error": "device_flow_disabled"}), "operator must switch on"),
        ("chatgpt", (400, {"error": "bad_request"}), "refused the sign-in: bad_request"),
    ],
)
def test_a_refusal_ends_the_login(team, begin, poll, provider, answer, problem):
    begin(provider).answers.append(answer)
    attempt = poll()

    assert (attempt.state, attempt.poll_at) == ("failed", None)
    assert problem in attempt.problem
    assert not TeamCredential.objects.of(team.pk).exists()


@both
def test_the_deadline_is_kept_locally(begin, poll, provider):
    login = begin(provider)

    assert "expired" in poll(expires_at=timezone.now()).problem
    assert login.polls == 0


def test_an_admin_who_lost_the_role_connects_nothing(team, begin, poll):
    begin("chatgpt", approved=True)
    Membership.objects.of(team.pk).filter(role="admin").update(role="member")

    assert poll().state == "failed"
    assert not TeamCredential.objects.of(team.pk).exists()


def test_a_github_account_without_copilot_is_not_connected(begin, poll):
    begin("github-copilot", approved=True).model.key = "only subscribers"

    assert "has a GitHub Copilot plan" in poll().problem


@pytest.mark.parametrize("picker", [True, False])
def test_copilot_offers_only_what_the_account_can_use(team, begin, poll, picker):
    begin("github-copilot", approved=True).model.models = [
        copilot_entry("usable", picker=picker),
        copilot_entry("hidden", picker=False, state="enabled" if picker else "disabled"),
        copilot_entry("unconfigured", picker=picker, state="unconfigured"),
        copilot_entry("embeddings", picker=picker, tools=False),
    ]
    poll()

    account = setup_for(team.pk).accounts["github-copilot"]
    assert (list(account.models), account.window("usable")) == (["usable"], 128_000)


def test_the_operator_switches_a_subscription_off(team, sign_in, admin_post, settings):
    sign_in("chatgpt")
    settings.RETINUE_ENVIRONMENT = {**settings.RETINUE_ENVIRONMENT, "RETINUE_SUBSCRIPTIONS": "none"}

    with pytest.raises(ModelFailure, match="switched ChatGPT Plus/Pro sign-in off"):
        ask(team)
    assert "/logins/" not in admin_post("model-login-start", "chatgpt").url


@both
def test_calls_at_once_share_one_refresh(transactional_db, team, sign_in, provider):
    login = sign_in(provider, lifetime=0, tokens_expire=True)
    login.lifetime = 3600
    model = default_model(team)

    def call(number):
        try:
            return ask(team, model=model, root=str(number)).reply.message.text
        finally:
            connection.close()

    with ThreadPoolExecutor(5) as pool:
        assert list(pool.map(call, range(5))) == ["Done."] * 5
    assert login.refreshes == 1


def test_a_refused_token_is_refreshed_once_and_keeps_its_account(team, sign_in):
    login = sign_in("chatgpt")
    login.access_token = None
    ask(team)

    assert (login.refreshes, login.model.requests[-1].headers["chatgpt-account-id"]) == (1, login.account_id)
    login.model.key = "nothing will do"
    with pytest.raises(ModelFailure, match="refused the credential"):
        ask(team)
    assert login.refreshes == 2


@both
def test_an_outage_during_refresh_does_not_cost_the_sign_in(team, sign_in, provider):
    login = sign_in(provider, lifetime=0, tokens_expire=True)
    login.answers.append((503, {}))

    with pytest.raises(ModelFailure) as failure:
        ask(team)
    assert failure.value.transient
    assert ask(team).reply.message.text == "Done."


@pytest.mark.parametrize(
    "answer", [(401, {}), (400, {"error": "invalid_grant"}), (400, {"error": {"code": "refresh_token_expired"}})]
)
def test_a_definite_refusal_asks_for_a_new_sign_in(team, sign_in, answer):
    login = sign_in("chatgpt", lifetime=0)
    login.answers.append(answer)

    for _ in range(2):
        with pytest.raises(ModelFailure, match="must sign in again") as failure:
            ask(team)
        assert failure.value.kind is FailureKind.DEAD_KEY
    assert login.refreshes == 0


def test_a_killed_workers_claim_on_the_refresh_lapses(team, sign_in):
    login = sign_in("chatgpt", lifetime=0)
    TeamCredential.objects.of(team.pk).update(refreshing_until=timezone.now() + timedelta(seconds=0.2))

    assert ask(team).reply.message.text == "Done."
    assert login.refreshes == 1
