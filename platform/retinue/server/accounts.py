"""Sign-in settings. None of allauth's sign-up pages is routed, so an account comes only from a link."""

import hashlib
from typing import Any

from django.core.exceptions import ImproperlyConfigured

from retinue.server import environment as env

AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "django.contrib.auth.password_validation.NumericPasswordValidator"},
]
LOGIN_URL = "account_login"
LOGIN_REDIRECT_URL = "home"

# Keeps a one-time link's path out of Referer. With "no-referrer", forms would send a null Origin and fail CSRF.
SECURE_REFERRER_POLICY = "strict-origin"

ACCOUNT_LOGIN_METHODS = {"email"}
ACCOUNT_SIGNUP_FIELDS = ["email*", "password1*"]
ACCOUNT_USER_MODEL_USERNAME_FIELD = None
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_SESSION_REMEMBER = True
ACCOUNT_LOGOUT_REDIRECT_URL = LOGIN_URL
ACCOUNT_FORMS = {
    "login": "frontend.accounts.forms.SignInForm",
    "change_password": "frontend.accounts.forms.ChangePasswordForm",
}
# An office shares one address, so the limit that stops guessing is the one for each account.
ACCOUNT_RATE_LIMITS = {"login": "120/m/ip", "login_failed": "30/m/ip,5/5m/key"}

MFA_ADAPTER = "frontend.accounts.two_step.Adapter"
MFA_FORMS = {"authenticate": "frontend.accounts.forms.CodeForm"}
MFA_SUPPORTED_TYPES = ["totp", "recovery_codes"]
MFA_TOTP_ISSUER = "Retinue"
MFA_TOTP_TOLERANCE = 1

RETINUE_OIDC: dict[str, Any] = {}
if env.text("RETINUE_OIDC_ISSUER"):
    _issuer = env.address("RETINUE_OIDC_ISSUER", "").removesuffix("/.well-known/openid-configuration")
    RETINUE_OIDC = {
        # A subject is unique only at its issuer, so another issuer must not inherit these identities.
        "provider_id": f"oidc-{hashlib.sha256(_issuer.encode()).hexdigest()[:16]}",
        "name": env.text("RETINUE_OIDC_NAME", "SSO"),
        "client_id": env.text("RETINUE_OIDC_CLIENT_ID"),
        "secret": env.text("RETINUE_OIDC_CLIENT_SECRET"),
        "settings": {"server_url": _issuer, "oauth_pkce_enabled": True},
    }
    if not (RETINUE_OIDC["client_id"] and RETINUE_OIDC["secret"]):
        raise ImproperlyConfigured("RETINUE_OIDC_ISSUER needs RETINUE_OIDC_CLIENT_ID and RETINUE_OIDC_CLIENT_SECRET.")
    SOCIALACCOUNT_PROVIDERS = {"openid_connect": {"APPS": [RETINUE_OIDC]}}
    SOCIALACCOUNT_ADAPTER = "frontend.accounts.oidc.Adapter"
