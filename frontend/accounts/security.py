"""The page on which people see and change their ways to sign in."""

from typing import cast

from allauth.account.views import password_change
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.debug import sensitive_post_parameters

from frontend.accounts.forms import password_check
from frontend.accounts.two_step import show_recovery_codes
from frontend.views import refusals_on, user_view
from teams import signing_in
from teams.models import User


@sensitive_post_parameters()
@user_view
def security(request: HttpRequest, user: User) -> HttpResponse:
    action, oidc = request.POST.get("action"), settings.RETINUE_OIDC
    two_step = password_check(user, request.POST if action in ("two-step-off", "codes") else None, prefix="two-step")
    identity = password_check(user, request.POST if oidc and action == "identity" else None, prefix="identity")
    connected = oidc and signing_in.has_identity(user=user, provider=oidc["provider_id"])

    if two_step.is_valid() and action == "codes":
        with refusals_on(two_step):
            return show_recovery_codes(request, signing_in.recovery_codes_replace(user=user))
    elif two_step.is_valid():
        signing_in.authenticator_remove(user=user)
        messages.success(request, "Two-step sign-in is off.")
        return redirect("account-security")
    if identity.is_valid():
        if not connected:
            from frontend.accounts.oidc import leave_for_provider  # its libraries load only where it is configured

            return leave_for_provider(request, connect=user.pk)
        signing_in.identity_disconnect(user=user)
        messages.success(request, "Disconnected.")
        return redirect("account-security")

    context = {
        "two_step": two_step,
        "is_on": signing_in.has_authenticator(user),
        "codes_left": signing_in.recovery_codes_left(user),
        "identity": identity,
        "oidc": oidc,
        "connected": connected,
    }
    return render(request, "accounts/security.html", context)


@user_view
def change_password(request: HttpRequest, user: User) -> HttpResponse:
    """Someone who joined by single sign-on cannot give themselves a password that outlasts it."""
    return cast(HttpResponse, password_change(request)) if user.has_usable_password() else redirect("account-security")
