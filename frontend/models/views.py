"""Choosing the default model: on the Models tab, and in the second step of first use."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.debug import sensitive_post_parameters

from agents.providers import services
from agents.providers.catalog import PROVIDERS, Provider, SignIn, Tier
from agents.providers.choice import ModelChoice
from agents.providers.holders import Holder, PlatformHolder, TeamHolder
from agents.providers.selection import context_window, default_in, resolve_tier
from agents.providers.setup import Setup, setup_for
from frontend.models.forms import CredentialForm, DefaultForm, ModelForm
from frontend.models.rows import provider_row, provider_rows
from frontend.views import refusals_on, team_view
from retinue.core.errors import Unprocessable
from teams.access import Actor, Permission

# The system prompt and the tools take a good part of anything smaller.
ROOMY_WINDOW = 16_000


@team_view(Permission.VIEW_AGENT)
def models_tab(request: HttpRequest, actor: Actor) -> HttpResponse:
    setup = setup_for(actor.team_id)
    default, problem = _default(setup)
    initial = {"model": default and default.ref, "thinking": setup.preferences.thinking}
    form = DefaultForm(request.POST or None, accounts=setup.accounts, initial=initial)
    if request.method == "POST":
        actor.require(Permission.CONFIGURE_AGENT)
    if form.is_valid():
        with refusals_on(form):
            if form.cleaned_data["model"].startswith("ollama/"):
                # Only a request tells which window Ollama loads a model with.
                services.model_try(actor=actor, model=form.cleaned_data["model"])
            services.default_set(actor=actor, **form.cleaned_data)
            _announce(request, actor, "The default model is saved. Running sessions keep theirs.")
            return redirect("models", actor.team.slug)
    context = {
        "form": form if any(account.models for account in setup.accounts.values()) else None,
        "default": default,
        "problem": problem,
        "window": default and context_window(actor.team_id, default),
        "tiers": [(tier, resolve_tier(setup, tier, default)) for tier in Tier] if default else [],
        "providers": provider_rows(TeamHolder(actor)),
    }
    return render(request, "models/tab.html", context)


@team_view(Permission.CONFIGURE_AGENT)
@sensitive_post_parameters("key")
def first_model(request: HttpRequest, actor: Actor) -> HttpResponse:
    """Offers the models that the team can already use, or with `?provider=` that provider's form."""
    setup = setup_for(actor.team_id)
    default, _ = _default(setup)
    provider_id = request.GET.get("provider") or (None if default or "model" in request.GET else "anthropic")
    provider = services.provider_named(provider_id) if provider_id else None
    form: ModelForm | CredentialForm
    if provider is None:
        initial = {"model": request.GET.get("model") or (default and default.ref)}
        form = ModelForm(request.POST or None, accounts=setup.accounts, initial=initial)
    else:
        holder = _first_holder(actor, provider, setup)
        saved = holder.saved_account(provider.id)
        form = CredentialForm(
            request.POST or None, provider=provider, saved=saved, on_platform=holder.kind == "platform"
        )
    if form.is_valid():
        with refusals_on(form):
            if provider is None:
                services.model_try(actor=actor, model=(model := form.cleaned_data["model"]))
            else:
                model = services.credential_save(holder=holder, provider=provider, **form.cleaned_data)
            # A team that keeps the platform's default goes on following it.
            if provider or not default or model != default.ref:
                services.default_set(actor=actor, model=model, thinking=setup.thinking)
            _announce(request, actor, f"{model} answered, and new sessions will use it.")
            return redirect("first-task", actor.team.slug)
    context = {
        "form": form,
        "default": default,
        "row": provider and provider_row(TeamHolder(actor), provider, setup.accounts.get(provider.id)),
        "is_shared": provider and holder.kind == "platform",
        "providers": PROVIDERS.values(),
    }
    return render(request, "models/first.html", context)


def _first_holder(actor: Actor, provider: Provider, setup: Setup) -> Holder:
    """Only the platform's addresses may be private, so an operator's first local endpoint goes there."""
    is_new_endpoint = provider.sign_in is SignIn.OPTIONAL_KEY and provider.id not in setup.accounts
    if actor.user and actor.user.is_operator and setup.granted and is_new_endpoint:
        return PlatformHolder(actor.user)
    return TeamHolder(actor)


def _default(setup: Setup) -> tuple[ModelChoice | None, str]:
    try:
        default = default_in(setup)
    except Unprocessable as refusal:
        return None, refusal.detail
    return default, setup.accounts[default.provider].problem


def _announce(request: HttpRequest, actor: Actor, success: str) -> None:
    messages.success(request, success)
    default = default_in(setup_for(actor.team_id))
    if default.provider == "ollama" and (window := context_window(actor.team_id, default)) < ROOMY_WINDOW:
        messages.warning(
            request,
            f"Ollama gives this model a window of only {window:,} tokens. For real tasks, start Ollama with "
            "OLLAMA_CONTEXT_LENGTH=32000 or more, then save the default model again on the Models tab.",
        )
