"""Single sign-on with OpenID Connect. Imported only with RETINUE_OIDC_ISSUER.

An identity is never matched to an account by its address: neither the provider's nor Retinue's is proof of the other.
It is connected by someone who is signed in, or who holds an invitation.
"""

import logging
from typing import Any, NoReturn, cast

from allauth.account.utils import get_next_redirect_url, perform_login
from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter, get_adapter
from allauth.socialaccount.providers.openid_connect.views import callback
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path, reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from retinue.core.errors import NotFound, Refusal
from teams.links import link_find, link_get
from teams.models import User
from teams.signing_in import identity_connect, identity_join

logger = logging.getLogger(__name__)

PROVIDER, NAME = settings.RETINUE_OIDC["provider_id"], settings.RETINUE_OIDC["name"]
FAILED = f"Signing in with {NAME} did not work. Try again; if it fails again, the server’s log has the cause."
UNKNOWN = (
    f"That {NAME} identity is not connected to an account here. Ask an admin for an invitation, "
    "or sign in with your password and connect it under Sign-in and security."
)
DEAD_LINK = "That invitation no longer works. Ask for a new one."


@never_cache
@require_POST
def start(request: HttpRequest) -> HttpResponse:
    if token := request.POST.get("invitation"):
        try:
            return leave_for_provider(request, invitation=link_find(token).pk)
        except NotFound:
            return _turn_back(request, DEAD_LINK)
    return leave_for_provider(request)


def leave_for_provider(request: HttpRequest, **purpose: object) -> HttpResponse:
    """`purpose` waits in the browser's session until the provider sends it back."""
    provider = get_adapter().get_provider(request, PROVIDER)
    try:
        url = provider.redirect(request, "login", get_next_redirect_url(request), purpose).url
    except (OSError, KeyError) as error:
        logger.warning("The OIDC provider's configuration cannot be read. Check RETINUE_OIDC_ISSUER: %r", error)
        return _turn_back(request, FAILED)
    # A page, because the content security policy lets no form's redirect leave this site.
    response = render(request, "accounts/leaving.html", {"url": url, "name": NAME})
    response["Refresh"] = f"0; url={url}"
    return response


class Adapter(DefaultSocialAccountAdapter):  # type: ignore[misc]
    def pre_social_login(self, request: HttpRequest, sociallogin: Any) -> None:
        """Only a connected identity that means to sign in gets past this, so allauth's sign-up is never reached."""
        purpose = sociallogin.state["data"]
        if not purpose and sociallogin.is_existing:
            return
        try:
            response = _connect(request, sociallogin.account, **purpose)
        except Refusal as refusal:
            response = _turn_back(request, DEAD_LINK if isinstance(refusal, NotFound) else refusal.detail)
        raise ImmediateHttpResponse(response)

    def on_authentication_error(self, request: HttpRequest, provider: Any, **failure: Any) -> NoReturn:
        cause = failure.get("exception") or request.GET.get("error") or "the attempt is unknown or has expired"
        logger.warning("Single sign-on failed: %r", cause)
        raise ImmediateHttpResponse(_turn_back(request, FAILED))


def _connect(request: HttpRequest, identity: Any, *, connect: int | None = None, invitation: str = "") -> HttpResponse:
    if invitation:
        name = str(identity.get_provider_account().get_user_data().get("name") or "")
        user, team = identity_join(link=link_get(invitation), name=name, provider=PROVIDER, subject=identity.uid)
        messages.success(request, f"Welcome to {team.name}.")
        return cast(HttpResponse, perform_login(request, user, redirect_url=reverse("session-list", args=[team.slug])))
    if isinstance(request.user, User) and request.user.pk == connect:
        identity_connect(user=request.user, provider=PROVIDER, subject=identity.uid)
        messages.success(request, f"You can now sign in with {NAME}.")
        return redirect("account-security")
    return _turn_back(request, UNKNOWN)


def _turn_back(request: HttpRequest, problem: str) -> HttpResponse:
    messages.error(request, problem)
    return redirect("account-security" if request.user.is_authenticated else "account_login")


urlpatterns = [
    path("", start, name="oidc-start"),
    path("callback/", callback, {"provider_id": PROVIDER}, name="openid_connect_callback"),
]
