"""Approving `retinue login`, and the personal tokens that come of it."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from frontend.views import LAST_TEAM, page_of, refusals_on, team_view, user_view
from retinue.core.addresses import public_url
from retinue.core.text import storable
from teams import devices, personal_tokens
from teams.access import Actor, Permission, actor_for_user
from teams.models import User


class CodeForm(forms.Form):
    user_code = forms.CharField(
        label="Code",
        max_length=40,
        widget=forms.TextInput({"autofocus": True, "autocomplete": "off", "placeholder": "XXXX-XXXX"}),
    )


@user_view
def device(request: HttpRequest, user: User) -> HttpResponse:
    form = CodeForm(request.POST or request.GET or None)
    if form.is_valid():
        with refusals_on(form):
            found = devices.device_find(user=user, **form.cleaned_data)
            decision = request.POST.get("decision")
            if decision == "approve":
                devices.device_approve(actor=actor_for_user(user, storable(request.POST.get("team", ""))), device=found)
            elif decision == "deny":
                devices.device_deny(device=found)
            else:
                memberships = user.memberships.select_related("team").order_by("team__name")
                if found.wanted_team:
                    memberships = memberships.filter(team__slug=found.wanted_team)
                context = {"device": found, "memberships": memberships, "last_team": request.session.get(LAST_TEAM)}
                return render(request, "teams/device_confirm.html", context)
            return render(request, "teams/device_done.html", {"approved": decision == "approve"})
    return render(request, "teams/device.html", {"form": form})


@team_view(Permission.VIEW_TEAM)
@require_safe
def token_list(request: HttpRequest, actor: Actor) -> HttpResponse:
    page = page_of(request, personal_tokens.token_list(actor=actor))
    command = f"retinue login {public_url()} --team {actor.team.slug}"
    return render(request, "teams/tokens.html", {"page": page, "command": command})


@team_view(Permission.VIEW_TEAM)
@require_POST
def token_revoke(request: HttpRequest, actor: Actor, token_id: str) -> HttpResponse:
    token = personal_tokens.token_revoke(actor=actor, token_id=token_id)
    messages.success(request, f"“{token.name}” is signed out.")
    return redirect("tokens", actor.team.slug)
