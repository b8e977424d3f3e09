"""An account's ways in besides its password: an authenticator app with recovery codes, and an OIDC identity."""

import secrets

from allauth.mfa import app_settings as mfa_settings
from allauth.mfa.models import Authenticator
from allauth.socialaccount.models import SocialAccount
from django.db import IntegrityError, transaction

from retinue.core.errors import Conflict, Invalid
from teams import audit
from teams.accounts import account_hold, account_named
from teams.invitations import invitation_accept
from teams.models import NAME_LENGTH, AuthenticatorSecret, Link, Team, User
from teams.validation import clean_name


def has_authenticator(user: User) -> bool:
    return bool(Authenticator.objects.filter(user=user).exists())


@transaction.atomic
def authenticator_add(*, user: User, secret: str) -> list[str]:
    """Returns the recovery codes."""
    account_hold(user)
    if has_authenticator(user):
        raise Conflict("authenticator_exists", "Two-step sign-in is already on.")
    kept = AuthenticatorSecret(user=user)
    kept.seal(secret)
    kept.save()
    Authenticator.objects.create(user=user, type=Authenticator.Type.TOTP, data={"secret": str(user.pk)})
    audit.record_in_each_team(user=user, action="two_step.turned_on", target=user.email)
    return _new_recovery_codes(user)


def authenticator_secret(reference: str) -> str:
    """allauth's rows hold only a reference to our row, which key rotation covers.

    The seed of the recovery codes is the app's secret with a salt, so it needs no row of its own.
    """
    user_id, _, salt = reference.partition(":")
    return AuthenticatorSecret.objects.get(pk=int(user_id)).unseal() + salt


@transaction.atomic
def recovery_codes_replace(*, user: User) -> list[str]:
    account_hold(user)
    if not has_authenticator(user):
        raise Conflict("no_authenticator", "Two-step sign-in is off.")
    audit.record_in_each_team(user=user, action="two_step.recovery_codes_replaced", target=user.email)
    return _new_recovery_codes(user)


def recovery_codes_left(user: User) -> int:
    """Counted without the secret, so that someone whose secret is unreadable can still open their page."""
    codes = Authenticator.objects.filter(user=user, type=Authenticator.Type.RECOVERY_CODES).first()
    return int(mfa_settings.RECOVERY_CODE_COUNT - codes.data["used_mask"].bit_count()) if codes else 0


@transaction.atomic
def authenticator_remove(*, user: User) -> None:
    if _drop_authenticator(user):
        audit.record_in_each_team(user=user, action="two_step.turned_off", target=user.email)


@transaction.atomic
def authenticator_remove_by_command(*, email: str) -> None:
    user = account_named(email)
    if not _drop_authenticator(user):
        raise Invalid(f"Two-step sign-in is not on for {user.email}.")
    audit.record_command_in_each_team(user=user, action="two_step.turned_off")


def has_identity(*, user: User, provider: str) -> bool:
    return bool(SocialAccount.objects.filter(user=user, provider=provider).exists())


@transaction.atomic
def identity_connect(*, user: User, provider: str, subject: str) -> None:
    account_hold(user)
    try:
        SocialAccount.objects.create(user=user, provider=provider, uid=subject)
    except IntegrityError:
        raise Conflict("identity_taken", "That identity is already connected to an account here.") from None
    audit.record_in_each_team(user=user, action="single_sign_on.connected", target=user.email)


@transaction.atomic
def identity_disconnect(*, user: User) -> None:
    if not user.has_usable_password():
        raise Invalid("This is your only way to sign in.")
    if SocialAccount.objects.filter(user=user).delete()[0]:
        audit.record_in_each_team(user=user, action="single_sign_on.disconnected", target=user.email)


@transaction.atomic
def identity_join(*, link: Link, name: str, provider: str, subject: str) -> tuple[User, Team]:
    """Create the invited account, with no password. Its address is the link's, whatever the provider says."""
    user = User(email=link.email, name=clean_name(name)[:NAME_LENGTH])
    user.set_unusable_password()
    team = invitation_accept(link=link, user=user)
    identity_connect(user=user, provider=provider, subject=subject)
    return user, team


def _new_recovery_codes(user: User) -> list[str]:
    data = {"seed": f"{user.pk}:{secrets.token_hex(16)}", "used_mask": 0}
    codes, _ = Authenticator.objects.update_or_create(
        user=user, type=Authenticator.Type.RECOVERY_CODES, defaults={"data": data}
    )
    return list(codes.wrap().get_unused_codes())


def _drop_authenticator(user: User) -> bool:
    AuthenticatorSecret.objects.filter(user=user).delete()
    return bool(Authenticator.objects.filter(user=user).delete()[0])
