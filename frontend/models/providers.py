"""One provider's pages. A team and the operator get the same ones, each through their own holder."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from agents.providers import services
from agents.providers.accounts import Account, Secret, merge_models
from agents.providers.catalog import SignIn
from agents.providers.holders import Holder
from frontend.models.forms import CredentialForm, DescribeForm
from frontend.models.rows import model_rows, provider_row, url_for
from frontend.views import refusals_on
from retinue.core.errors import NotFound, Unprocessable, UpstreamFailure


@sensitive_post_parameters("key")
def detail(request: HttpRequest, holder: Holder, provider_id: str) -> HttpResponse:
    provider = services.provider_named(provider_id)
    if holder.kind == "platform" and provider.sign_in is SignIn.DEVICE:
        raise NotFound
    saved = holder.saved_account(provider_id)
    form = CredentialForm(request.POST or None, provider=provider, saved=saved, on_platform=holder.kind == "platform")
    if request.method == "POST":
        holder.require()
    if form.is_valid():
        with refusals_on(form):
            model = services.credential_save(holder=holder, provider=provider, **form.cleaned_data)
            messages.success(request, f"{provider.label} is connected: {model.partition('/')[2]} answered.")
            return redirect(url_for(holder, "model-provider", provider_id))

    account = holder.accounts().get(provider_id)
    described = holder.described(provider_id)
    shown = account or Account(provider, holder.kind, "", Secret(token=""), merge_models(provider.models, described))
    actions = ("remove", "refresh", "describe", "forget")
    context = {
        "row": provider_row(holder, provider, account),
        "models": model_rows(shown, {info.name for info in described}),
        "form": form,
        "may_change": holder.may_change,
        "may_refresh": holder.may_change and provider.lists_models and account and account.kind == holder.kind,
        "urls": {action: url_for(holder, f"model-provider-{action}", provider_id) for action in actions},
    }
    return render(request, "models/provider.html", context | _frame(holder))


@require_POST
def remove(request: HttpRequest, holder: Holder, provider_id: str) -> HttpResponse:
    provider = services.provider_named(provider_id)
    services.credential_remove(holder=holder, provider=provider)
    messages.success(request, f"The {provider.label} credential is removed.")
    return redirect(url_for(holder, "models"))


@require_POST
def refresh(request: HttpRequest, holder: Holder, provider_id: str) -> HttpResponse:
    try:
        services.models_refresh(holder=holder, provider=services.provider_named(provider_id))
        messages.success(request, "The list of models is up to date.")
    except (Unprocessable, UpstreamFailure) as refusal:
        messages.error(request, refusal.detail)
    return redirect(url_for(holder, "model-provider", provider_id))


def describe(request: HttpRequest, holder: Holder, provider_id: str) -> HttpResponse:
    holder.require()
    provider = services.provider_named(provider_id)
    name = request.GET.get("model", "")
    known = next((info for info in holder.described(provider_id) if info.name == name), None)
    form = DescribeForm(request.POST or None, initial=DescribeForm.initial_for(known) if known else {"model": name})
    back = url_for(holder, "model-provider", provider_id)
    if form.is_valid():
        with refusals_on(form):
            services.model_describe(holder=holder, provider=provider, **form.cleaned_data)
            messages.success(request, f"{form.cleaned_data['model']} is saved.")
            return redirect(back)
    context = {"form": form, "provider": provider, "back": back, "name": name}
    return render(request, "models/describe.html", context | _frame(holder))


@require_POST
def forget(request: HttpRequest, holder: Holder, provider_id: str) -> HttpResponse:
    model = request.POST.get("model", "")
    services.model_forget(holder=holder, provider=services.provider_named(provider_id), model=model)
    messages.success(request, f"What was entered for {model} is removed.")
    return redirect(url_for(holder, "model-provider", provider_id))


def _frame(holder: Holder) -> dict[str, str]:
    layout = "layouts/agent.html" if holder.kind == "team" else "models/platform_layout.html"
    return {"layout": layout, "kind": holder.kind, "overview_url": url_for(holder, "models")}
