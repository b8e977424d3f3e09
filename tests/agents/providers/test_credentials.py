import pytest
from django.urls import reverse
from hypothesis import given
from hypothesis import strategies as st

from agents.llm.failures import FailureKind, ModelFailure
from agents.models import PlatformCredential, TeamCredential, UsageRecord
from agents.providers.catalog import PROVIDERS
from agents.providers.checking import clean_address
from agents.providers.selection import default_model
from agents.providers.setup import changing_team
from retinue.core.errors import Invalid
from teams.models import AuditEntry
from tests.fixtures.providers import KEY, ask, error_of
from tests.servers.model import fail


@pytest.fixture
def platform_anthropic(settings, model):
    settings.RETINUE_ENVIRONMENT = {"ANTHROPIC_API_KEY": "platform-key-0000-p1at", "ANTHROPIC_BASE_URL": model.origin}
    return model


def test_a_pasted_key_is_trimmed_checked_and_sealed(team, vendor, connect):
    connect("anthropic", key=f"\u200b {KEY}\r\n")

    credential = TeamCredential.objects.of(team.pk).get()
    assert [request.model for request in vendor.requests] == ["claude-sonnet-5-6"]
    assert (credential.last_four, credential.base_url) == ("w9xz", vendor.origin)
    assert KEY not in credential.sealed
    assert AuditEntry.objects.of(team.pk).get().action == "provider.connected"
    assert UsageRecord.objects.of(team.pk).get().purpose == "check"


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"key": "sk-some-other-key"}, "refused the credential"),
        ({"key": "sk-one sk-two"}, "one word"),
        ({"key": "sk-ключ"}, "one word"),
        ({"key": ""}, "required"),
        ({"address": "example.com"}, "begins with https://"),
        ({"address": "http://[::1"}, "begins with https://"),
        ({"address": "http://127.0.0.1:99999"}, "begins with https://"),
        ({"address": "http://me:secret@127.0.0.1/v1"}, "A key goes in its own field"),
        ({"address": "/" * 1_000_000 + "v1"}, "500 characters"),
        ({"model": "two words"}, "without spaces"),
    ],
)
def test_a_bad_credential_is_refused_and_not_sent_back(team, vendor, admin_post, fields, message):
    fields = {"key": KEY, "address": vendor.url, **fields}
    response = admin_post("model-provider", "openai", **fields)

    assert message in error_of(response)
    assert not fields["key"] or fields["key"] not in response.text
    assert not TeamCredential.objects.of(team.pk).exists()


@pytest.mark.parametrize("provider", ["openai", "ollama", "openai-compatible"])
def test_a_teams_address_passes_the_outbound_guard(vendor, admin_post, settings, provider):
    settings.RETINUE_ALLOWED_NETWORKS = []

    assert "private address" in error_of(admin_post("model-provider", provider, key=KEY, address=vendor.url))
    assert not vendor.requests


def test_the_saved_key_goes_to_no_other_address(team, vendor, connect, admin_post, model):
    connect("openai")

    assert "enter the key again" in error_of(admin_post("model-provider", "openai", address=model.url))
    assert not model.requests
    connect("openai", key="", address=f"{vendor.url}/")
    assert ask(team, model=default_model(team).model_copy(update={"provider": "openai", "account": "team"})).reply


@pytest.mark.parametrize(("who", "sees"), [("admin", True), ("member", False)])
def test_only_admins_see_the_last_four_characters(team, vendor, connect, client_as, who, sees):
    connect("openai")

    for url in (reverse("models", args=[team.slug]), reverse("model-provider", args=[team.slug, "openai"])):
        page = client_as(who).get(url).text
        assert ("w9xz" in page) == sees
        assert KEY[-5:] not in page
        assert sees or vendor.origin not in page


def test_nothing_of_the_platforms_key_is_shown_to_a_team(team, platform_anthropic, client_as):
    page = client_as("owner").get(reverse("model-provider", args=[team.slug, "anthropic"])).text

    assert "From the platform" in page
    assert "p1at" not in page
    assert platform_anthropic.origin not in page


def test_a_failing_team_key_never_falls_back_to_the_platforms(team, vendor, connect, platform_anthropic):
    assert default_model(team).account == "platform"
    connect("anthropic")
    vendor.key = "rotated"

    with pytest.raises(ModelFailure, match="team's own account") as failure:
        ask(team)
    assert failure.value.kind is FailureKind.DEAD_KEY
    assert KEY not in str(failure.value)
    assert not platform_anthropic.requests


def test_removal_takes_effect_at_the_next_call(team, connect, admin_post, platform_anthropic):
    connect("anthropic")
    frozen = default_model(team)
    ask(team, model=frozen)
    admin_post("model-provider-remove", "anthropic")

    with pytest.raises(ModelFailure, match="was removed"):
        ask(team, model=frozen)
    assert not platform_anthropic.requests


def test_a_row_copied_to_another_team_does_not_decrypt(team, other_team, vendor, connect):
    connect("openai")
    copy = TeamCredential.objects.of(team.pk).get()
    copy.pk, copy.team = None, other_team
    with changing_team(other_team.pk):
        copy.save()

    with pytest.raises(ModelFailure, match="cannot be decrypted"):
        ask(other_team)
    assert len(vendor.requests) == 1


def test_an_exhausted_plan_is_named_and_not_worth_a_retry(team, vendor, connect):
    connect("openai")
    vendor.script("Hello", fail(429, code="insufficient_quota"))

    with pytest.raises(ModelFailure, match="used up") as failure:
        ask(team)
    assert not failure.value.transient


def test_the_operator_adds_a_private_provider_without_a_restart(team, vendor, operator_post, settings):
    settings.RETINUE_ALLOWED_NETWORKS = []
    operator_post("platform-model-provider", "openai-compatible", key=KEY, address=vendor.url)

    assert ask(team).reply.message.model == "openai-compatible/scripted"
    frozen = default_model(team)
    operator_post("platform-model-provider-remove", "openai-compatible")
    assert not PlatformCredential.objects.exists()
    with pytest.raises(ModelFailure, match="no longer supplies"):
        ask(team, model=frozen)


@pytest.mark.parametrize(
    ("provider", "typed", "meant"),
    [
        ("ollama", " http://Models.example.com:11434/ ", "http://models.example.com:11434/v1"),
        ("azure-openai", "https://acme.example.com/", "https://acme.example.com/openai/v1"),
        ("anthropic", "https://example.com/v1/messages", "https://example.com"),
        ("openai-compatible", "HTTPS://example.com/v1/chat/completions", "https://example.com/v1"),
        ("openai", "", "https://api.openai.com/v1"),
    ],
)
def test_addresses_as_people_paste_them(provider, typed, meant):
    assert clean_address(PROVIDERS[provider], typed) == meant


@given(st.sampled_from(["", "http://", "https://a.example"]), st.text(max_size=20))
def test_any_address_is_cleaned_or_refused(start, rest):
    try:
        address = clean_address(PROVIDERS["ollama"], start + rest)
    except Invalid:
        return
    assert address.startswith(("http://", "https://"))
    assert address.isprintable()
