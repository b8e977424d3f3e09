"""Signing a team in to a subscription."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from agents.providers import services
from agents.providers.catalog import PROVIDERS, Tier
from agents.providers.logins import attempts
from agents.providers.models import DeviceLogin
from agents.providers.selection import nearest_model
from agents.providers.setup import setup_for
from frontend.views import team_view
from retinue.core.errors import Unprocessable, UpstreamFailure
from teams.access import Actor, Permission


@team_view(Permission.CONFIGURE_AGENT)
@require_POST
def login_start(request: HttpRequest, actor: Actor, provider_slug: str) -> HttpResponse:
    first_use = "first" in request.POST
    try:
        login = attempts.login_start(actor=actor, provider=services.provider_named(provider_slug))
    except (Unprocessable, UpstreamFailure) as refusal:
        messages.error(request, refusal.detail)
        return _back(actor, provider_slug, first_use=first_use)
    return redirect(reverse("model-login", args=[actor.team.slug, login.pk]) + ("?first" if first_use else ""))


@team_view(Permission.CONFIGURE_AGENT)
def login_progress(request: HttpRequest, actor: Actor, login_id: str) -> HttpResponse:
    if "HX-Request" in request.headers:
        under_way = attempts.login_under_way(actor=actor, login_id=login_id)
        return HttpResponse(status=204) if under_way else HttpResponseClientRefresh()
    login = attempts.login_get(actor=actor, login_id=login_id)
    provider, first_use = PROVIDERS[login.provider], "first" in request.GET
    if request.method == "POST":
        attempts.login_cancel(actor=actor, login_id=login_id)
        return _back(actor, provider.id, first_use=first_use)
    if login.state == DeviceLogin.State.CONNECTED:
        messages.success(request, f"{provider.label} is connected.")
        account = setup_for(actor.team_id).own.get(provider.id)
        if first_use and account:
            likely = f"{provider.id}/{nearest_model(account, Tier.MEDIUM)}"
            return redirect(reverse("first-model", args=[actor.team.slug], query={"model": likely}))
        return _back(actor, provider.id, first_use=first_use)
    return render(request, "models/login.html", {"login": login, "provider": provider, "first_use": first_use})


def _back(actor: Actor, provider_id: str, *, first_use: bool) -> HttpResponse:
    if first_use:
        return redirect(reverse("first-model", args=[actor.team.slug], query={"provider": provider_id}))
    return redirect("model-provider", actor.team.slug, provider_id)
