import pytest
from django.urls import reverse

from agents.models import PlatformCredential, TeamCredential
from agents.providers.catalog import PROVIDERS
from agents.providers.selection import context_window, default_model
from teams.models import User
from tests.fixtures.providers import KEY, error_of
from tests.servers.model import fail, say


@pytest.fixture
def first_step(team, client_as):
    client = client_as("owner")

    def send(provider="", **fields):
        return client.post(reverse("first-model", args=[team.slug], query={"provider": provider}), fields, follow=True)

    return send


def test_every_providers_pages_open_with_nothing_connected(team, client_as, settings):
    settings.RETINUE_ENVIRONMENT = {}
    client = client_as("owner")

    assert "No model yet" in client.get(reverse("models", args=[team.slug])).text
    for provider in PROVIDERS.values():
        assert provider.label in client.get(reverse("model-provider", args=[team.slug, provider.id])).text
        assert client.get(reverse("first-model", args=[team.slug]), {"provider": provider.id}).status_code == 200
    assert client.get(reverse("model-provider", args=[team.slug, "nobody"])).status_code == 404


def test_first_use_checks_the_platforms_model_with_a_request(team, model, first_step):
    model.script("connection check", fail(401))
    assert "refused the credential" in error_of(first_step(model="openai-compatible/scripted"))

    response = first_step(model="openai-compatible/scripted")
    assert response.redirect_chain == [(reverse("first-task", args=[team.slug]), 302)]
    assert len(model.requests) == 2


def test_first_use_with_a_key_keeps_it_to_the_team(team, vendor, first_step):
    User.objects.update(is_operator=True)
    first_step("anthropic", key=KEY, address=vendor.url)

    assert (default_model(team).ref, default_model(team).account) == ("anthropic/claude-sonnet-5-6", "team")
    assert not PlatformCredential.objects.exists()


def test_an_operator_starts_on_a_local_ollama_with_the_window_that_it_loads(team, model, first_step, settings):
    settings.RETINUE_ENVIRONMENT = {}
    model.models, model.context_window = ["other:8b", "coder:latest"], None
    model.script("connection check", lambda request: setattr(model, "context_window", 8192) or say("OK"))
    assert "private address" in error_of(first_step("ollama", address=model.origin))

    User.objects.update(is_operator=True)
    response = first_step("ollama", address=model.origin, model="coder")
    choice = default_model(team)
    assert (choice.ref, choice.account, context_window(team.pk, choice)) == ("ollama/coder:latest", "platform", 8192)
    assert "OLLAMA_CONTEXT_LENGTH" in response.text
    assert not TeamCredential.objects.of(team.pk).exists()


def test_refreshing_the_list_finds_new_models_and_a_failure_keeps_the_old(team, vendor, connect, client_as):
    def refresh():
        return client_as("admin").post(reverse("model-provider-refresh", args=[team.slug, "ollama"]), follow=True).text

    connect("ollama")
    vendor.models.append("<b>pulled</b>")
    assert "&lt;b&gt;pulled" in refresh()
    vendor.key = "changed"
    page = refresh()
    assert "refused the credential" in page
    assert "&lt;b&gt;pulled" in page
    assert "<b>pulled" not in page
