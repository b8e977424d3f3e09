"""The pages behind one-time links. Opening a link changes nothing, so a chat client's preview cannot spend it."""

from typing import cast

from allauth.account.utils import perform_login
from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods

from frontend.accounts.forms import FirstTeamForm, JoinForm, ResetForm, SetupForm
from frontend.views import refusals_on
from retinue.core.errors import NotFound
from teams.accounts import account_draft, account_exists, reset_complete, setup_complete
from teams.invitations import invitation_accept
from teams.links import link_find
from teams.models import Link, User


@never_cache
@sensitive_post_parameters()
@require_http_methods(["GET", "HEAD", "POST"])
def open_link(request: HttpRequest, token: str) -> HttpResponse:
    viewer = request.user if isinstance(request.user, User) else None
    try:
        link = link_find(token)
        if link.kind == Link.Kind.SETUP:
            return _set_up(request, link, viewer)
        if link.kind == Link.Kind.INVITATION:
            return _join(request, link, viewer)
        return _reset(request, link)
    except NotFound:
        return render(request, "accounts/dead_link.html", status=404)


def _set_up(request: HttpRequest, link: Link, viewer: User | None) -> HttpResponse:
    form: forms.Form
    if viewer is None:
        form = SetupForm(request.POST or None)
    elif viewer.memberships.exists():
        # Someone who joined a team made from the command line has nothing left to fill in.
        form = forms.Form(request.POST or None)
    else:
        form = FirstTeamForm(request.POST or None)

    if form.is_valid():
        with refusals_on(form):
            team_name = form.cleaned_data.pop("team_name", "")
            user = viewer or account_draft(**form.cleaned_data)
            team = setup_complete(link=link, user=user, team_name=team_name)
            return _enter(request, user, reverse("first-model", args=[team.slug]) if team else reverse("operator"))
    return render(request, "accounts/setup.html", {"form": form})


def _join(request: HttpRequest, link: Link, viewer: User | None) -> HttpResponse:
    if viewer is not None and viewer.email != link.email:
        return render(request, "accounts/join_as_other.html", {"link": link})
    if viewer is None and account_exists(link.email):
        return render(request, "accounts/join_after_sign_in.html", {"link": link})

    form = forms.Form(request.POST or None) if viewer else JoinForm(request.POST or None)
    if form.is_valid():
        with refusals_on(form):
            user = viewer or account_draft(email=link.email, **form.cleaned_data)
            team = invitation_accept(link=link, user=user)
            messages.success(request, f"Welcome to {team.name}.")
            return _enter(request, user, reverse("session-list", args=[team.slug]))
    return render(request, "accounts/join.html", {"link": link, "form": form, "oidc": settings.RETINUE_OIDC})


def _reset(request: HttpRequest, link: Link) -> HttpResponse:
    form = ResetForm(request.POST or None)
    if form.is_valid():
        with refusals_on(form):
            user = reset_complete(link=link, password=form.cleaned_data["password"])
            messages.success(request, "Your new password is set.")
            return _enter(request, user, reverse("home"))
    return render(request, "accounts/reset.html", {"link": link, "form": form})


def _enter(request: HttpRequest, user: User, url: str) -> HttpResponse:
    if request.user is user:
        return redirect(url)
    # Through allauth, so that a link skips none of its sign-in stages.
    return cast(HttpResponse, perform_login(request, user, redirect_url=url))
