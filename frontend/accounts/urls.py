from allauth.account import views as allauth
from django.conf import settings
from django.urls import URLPattern, URLResolver, include, path

from frontend.accounts import security, two_step, views
from teams.links import operator_exists

sign_in = allauth.LoginView.as_view(extra_context={"is_set_up": operator_exists, "oidc": settings.RETINUE_OIDC})

urlpatterns: list[URLPattern | URLResolver] = [
    path("accounts/login/", sign_in, name="account_login"),
    path("accounts/login/code/", two_step.ask_for_code, name="mfa_authenticate"),
    path("accounts/security/", security.security, name="account-security"),
    path("accounts/security/two-step/", two_step.set_up, name="two-step-setup"),
    path("accounts/logout/", allauth.logout, name="account_logout"),
    path("accounts/password/change/", security.change_password, name="account_change_password"),
    path("link/<str:token>", views.open_link, name="link"),
]
if settings.RETINUE_OIDC:
    urlpatterns.append(path("accounts/oidc/", include("frontend.accounts.oidc")))
