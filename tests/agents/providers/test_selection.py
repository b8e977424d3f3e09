from decimal import Decimal

import pytest

from agents.llm.failures import ModelFailure
from agents.providers import environment
from agents.providers.catalog import PROVIDERS, tier_of
from agents.providers.choice import ModelChoice
from agents.providers.prices import published_window
from agents.providers.selection import context_window, default_model, model_resolve
from agents.providers.services import relist_platform
from agents.providers.setup import setup_for
from retinue.core.errors import Unprocessable
from teams.models import Team
from tests.fixtures.providers import ask, error_of


@pytest.fixture
def supply(settings):
    """Names platform providers that no test here calls."""

    def name(*providers, **variables):
        settings.RETINUE_ENVIRONMENT = {PROVIDERS[each].key_variable: "key" for each in providers} | variables

    return name


def parent(ref):
    provider, _, name = ref.partition("/")
    return ModelChoice(provider=provider, name=name, thinking="high", account="platform")


def test_every_catalog_model_has_a_window_and_a_tier():
    for provider in PROVIDERS.values():
        for info in provider.models:
            assert info.context_window or published_window(provider, info.name)
            assert tier_of(info.name)


def test_the_default_is_the_teams_then_the_platforms_then_the_medium_tier(team, supply, admin_post, operator_post):
    supply("anthropic", "google")
    assert default_model(team).ref == "anthropic/claude-sonnet-5-6"
    operator_post("platform-models", model="google/gemini-4-neon")
    assert default_model(team).ref == "google/gemini-4-neon"
    supply("anthropic", "google", RETINUE_MODEL=" Anthropic/claude-newer\n")
    assert default_model(team).ref == "anthropic/claude-newer"
    admin_post("models", model="google/gemini-4-carbon", thinking="max")
    assert (default_model(team).ref, default_model(team).thinking) == ("google/gemini-4-carbon", "max")


def test_a_teams_own_endpoint_is_not_asked_for_the_platforms_model(team, model, vendor, connect):
    vendor.models = ["their-own"]
    connect("openai-compatible")

    assert default_model(team).ref == "openai-compatible/their-own"


def test_a_missing_model_names_the_fix(team, supply):
    with pytest.raises(Unprocessable, match=r"no model yet.+Models tab"):
        default_model(team)
    supply("anthropic", RETINUE_MODEL="openai/gpt-6-luna")
    with pytest.raises(Unprocessable, match="no credential for openai"):
        default_model(team)


def test_a_team_that_no_operator_made_needs_a_grant(model, operator_post):
    team = Team.objects.create(slug="walk-in", name="Walk-in")
    with pytest.raises(Unprocessable, match="operator can let the team"):
        default_model(team)

    operator_post("platform-grant", team.slug, granted="on")
    frozen = default_model(team)
    ask(team, model=frozen)
    operator_post("platform-grant", team.slug)
    with pytest.raises(ModelFailure, match="may no longer use"):
        ask(team, model=frozen)
    assert len(model.requests) == 1


@pytest.mark.parametrize(
    ("providers", "of", "wanted", "chosen", "why"),
    [
        ("openai anthropic", "anthropic/claude-opus-5-6", "low", "anthropic/claude-haiku-5-5", "provider and family"),
        ("openai anthropic", "openai/gpt-6-luna", " HIGH ", "openai/gpt-6.3-astra", "provider and family"),
        ("openai anthropic", "openai/gpt-6-luna", "xhigh", "anthropic/claude-fable-5-2", "Anthropic has"),
        ("openai google", "google/gemini-4-neon", "xhigh", "google/gemini-4-carbon", "high is the nearest"),
        ("deepseek", "openai/gpt-6-luna", "high", "deepseek/deepseek-v4-pro", "medium is the nearest"),
        ("", "ollama/local", "high", "ollama/local", "keeps the parent's"),
        ("openai", "openai/gpt-6-luna", "inherit", "openai/gpt-6-luna", "inherits"),
        ("openai google", "openai/gpt-6-luna", "google/gemini-4-neon", "google/gemini-4-neon", "by name"),
    ],
)
def test_resolving(team, supply, providers, of, wanted, chosen, why):
    supply(*providers.split())
    resolution = model_resolve(team_id=team.pk, wanted=wanted, parent=parent(of))

    assert (resolution.choice.ref, resolution.choice.thinking) == (chosen, "high")
    assert why in resolution.why


@pytest.mark.parametrize(
    ("wanted", "reason"),
    [("google/gemini-4-neon", "no credential"), ("openai/gpt-99", "no such model"), ("best", "inherit, a tier")],
)
def test_an_exact_model_that_is_unavailable_fails_with_a_reason(team, supply, wanted, reason):
    supply("openai")
    with pytest.raises(Unprocessable, match=reason):
        model_resolve(team_id=team.pk, wanted=wanted, parent=parent("openai/gpt-6-luna"))


def test_a_listing_fills_the_list_and_a_tier_keeps_to_the_family(team, vendor, connect):
    listed = {"supported_parameters": ["tools"], "context_length": 400_000}
    vendor.models = [
        {"id": "openai/gpt-6-luna", **listed, "pricing": {"prompt": "0.0000001", "completion": "0.0000005"}},
        {"id": "anthropic/claude-haiku-4.5", **listed},
        {"id": "anthropic/claude-haiku-5.5", **listed},
        {"id": "anthropic/claude-sonnet-5.6", **listed},
        {"id": "router/auto", **listed, "pricing": {"prompt": "-1", "completion": "-1"}},
        {"id": "no/tools", "supported_parameters": []},
        {"id": "odd\x00name"},
        {"id": "odd/window", "context_length": -5},
    ]
    connect("openrouter")

    models = setup_for(team.pk).accounts["openrouter"].models
    assert list(models) == [entry["id"] for entry in vendor.models[:5]]
    assert (models["openai/gpt-6-luna"].price.output, models["router/auto"].price) == (Decimal("0.5"), None)
    assert context_window(team.pk, default_model(team)) == 400_000
    low = model_resolve(team_id=team.pk, wanted="low", parent=default_model(team))
    assert low.choice.name == "anthropic/claude-haiku-5.5"


def test_an_admin_adds_a_model_that_is_newer_than_the_catalog(team, supply, admin_post):
    supply("openai")
    assert "both an input and an output" in error_of(
        admin_post("model-provider-describe", "openai", model="n", input=1)
    )
    admin_post("model-provider-describe", "openai", model=" gpt-next ", context_window=5000, tier="xhigh")

    choice = model_resolve(team_id=team.pk, wanted="xhigh", parent=default_model(team)).choice
    assert (choice.name, context_window(team.pk, choice)) == ("gpt-next", 5000)
    admin_post("model-provider-forget", "openai", model="gpt-next")
    assert "gpt-next" not in setup_for(team.pk).accounts["openai"].models


def test_the_environments_window_is_what_is_set_then_what_is_reported_then_32000(team, model, settings):
    def window():
        return context_window(team.pk, default_model(team))

    model.models = [{"id": "scripted:latest", "owned_by": "library"}]
    model.context_window = 8192
    variables = settings.RETINUE_ENVIRONMENT
    settings.RETINUE_ENVIRONMENT = {**variables, "RETINUE_MODEL_CONTEXT": ""}
    assert window() == 32_000
    relist_platform()
    assert window() == 8192
    settings.RETINUE_ENVIRONMENT = variables
    assert window() == 200_000


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("RETINUE_MODEL", "gpt-6"),
        ("RETINUE_MODEL", "openrouter/gpt-6"),
        ("RETINUE_MODEL_CONTEXT", "lots"),
        ("RETINUE_MODEL_URL", "127.0.0.1:11434"),
    ],
)
def test_a_mistaken_variable_is_named(supply, name, value):
    supply("openai", RETINUE_MODEL="openai/gpt-6-luna", RETINUE_MODEL_CONTEXT="32,000")
    assert environment.find_problem() is None
    supply(**{name: value})
    assert environment.find_problem().startswith(f"{name} must")
