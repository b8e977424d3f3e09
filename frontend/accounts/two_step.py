"""Two-step sign-in with an authenticator app, on allauth's TOTP and recovery codes."""

import base64
from typing import cast

from allauth.mfa.adapter import DefaultMFAAdapter, get_adapter
from allauth.mfa.totp.internal.auth import clear_totp_secret
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters

from frontend.accounts.forms import FirstCodeForm, password_check
from frontend.views import refusals_on, user_view
from retinue.core.encryption import Unreadable
from teams.models import AuthenticatorSecret, User
from teams.signing_in import authenticator_add, authenticator_secret, has_authenticator


class Adapter(DefaultMFAAdapter):  # type: ignore[misc]
    def decrypt(self, encrypted_text: str) -> str:
        try:
            return authenticator_secret(encrypted_text)
        except AuthenticatorSecret.DoesNotExist, Unreadable:
            raise ValidationError(
                "Your codes can no longer be checked. Ask the operator to run `retinue user two-step-off`."
            ) from None


@never_cache
def ask_for_code(request: HttpRequest) -> HttpResponse:
    # Imported here because it brings the WebAuthn library along.
    from allauth.mfa.base.views import authenticate

    # allauth takes a form with no code for a security key's.
    if request.method == "POST" and "code" not in request.POST:
        return redirect("mfa_authenticate")
    return cast(HttpResponse, authenticate(request))


@sensitive_post_parameters()
@user_view
def set_up(request: HttpRequest, user: User) -> HttpResponse:
    if has_authenticator(user) or not user.has_usable_password():
        return redirect("account-security")
    form, check = FirstCodeForm(request.POST or None, user=user), password_check(user, request.POST or None)
    if all([form.is_valid(), check.is_valid()]):
        with refusals_on(form):
            codes = authenticator_add(user=user, secret=form.secret)
            clear_totp_secret(request)
            messages.success(request, "Two-step sign-in is on.")
            return show_recovery_codes(request, codes)
    adapter = get_adapter()
    picture = base64.b64encode(adapter.build_totp_svg(adapter.build_totp_url(user, form.secret)).encode()).decode()
    return render(request, "accounts/two_step.html", {"form": form, "check": check, "picture": picture})


def show_recovery_codes(request: HttpRequest, codes: list[str]) -> HttpResponse:
    """In the reply to the POST that made them, so that they are never stored to await a redirect."""
    return render(request, "accounts/recovery_codes.html", {"codes": "\n".join(codes)})
