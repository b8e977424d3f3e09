"""The operator's pages: the providers that the platform supplies, and which teams may use them."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from agents.providers import environment, services
from agents.providers.holders import PlatformHolder
from agents.providers.setup import load_platform
from agents.usage.services import grant_get, grant_set, grants_of
from frontend.models.forms import GrantForm, PlatformDefaultForm
from frontend.models.rows import provider_rows
from frontend.usage.forms import plain
from frontend.views import operator_view, page_of, refusals_on
from teams.models import User
from teams.teams import team_list_all


@operator_view
def overview(request: HttpRequest, user: User) -> HttpResponse:
    holder, platform = PlatformHolder(user), load_platform()
    initial = {"model": platform.default_model}
    form = PlatformDefaultForm(request.POST or None, accounts=platform.accounts, initial=initial)
    if form.is_valid():
        with refusals_on(form):
            services.platform_default_set(holder=holder, **form.cleaned_data)
            messages.success(request, "The platform's default model is saved.")
            return redirect("platform-models")
    page = page_of(request, team_list_all(user=user))
    context = {
        "form": form if platform.accounts else None,
        "fixed_default": environment.default_ref(),
        "providers": provider_rows(holder),
        "page": page,
        "grants": grants_of(user=user, teams=list(page)),
    }
    return render(request, "models/platform.html", context)


@operator_view
def grant(request: HttpRequest, user: User, slug: str) -> HttpResponse:
    current = grant_get(user=user, team_slug=slug)
    initial = {"granted": current.granted, "dollars": plain(current.dollars), "tokens": current.tokens}
    form = GrantForm(request.POST if request.method == "POST" else None, initial=initial)
    if form.is_valid():
        with refusals_on(form):
            grant_set(user=user, team_slug=slug, **form.cleaned_data)
            messages.success(request, f"The grant of {current.team.name} is saved.")
            return redirect("platform-models")
    return render(request, "models/grant.html", {"form": form, "grant": current})
