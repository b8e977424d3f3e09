"""Accounts: the operator's set-up, and password resets without mail."""

from allauth.socialaccount.models import SocialAccount
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction

from retinue.core.errors import Conflict, Forbidden, Invalid, NotFound
from teams import audit
from teams.access import Actor, Permission, announce_access_change, lock_as
from teams.links import link_issue, link_spend, may_reset
from teams.members import membership_to_manage
from teams.models import Link, Team, User
from teams.teams import lock_installation, team_create
from teams.validation import clean_email, clean_name, validate


def account_exists(email: str) -> bool:
    return User.objects.filter(email=email).exists()


def account_named(email: str) -> User:
    """For commands, whose user may learn which accounts exist."""
    user = User.objects.filter(email=clean_email(email)).first()
    if user is None:
        raise Invalid(f"No account has the address {email.strip()}.", attr="email")
    return user


def account_draft(*, email: str, name: str, password: str) -> User:
    """An unsaved account, for a link to create. Hashing is slow, so it is done before any transaction."""
    user = User(email=clean_email(email), name=clean_name(name))
    _set_password(user, password)
    validate(user)
    return user


def account_hold(user: User) -> None:
    """Save a drafted account, or lock a signed-in one. It never becomes someone else's of the same address."""
    if user.pk is not None:
        # A reset that got in first has ended this person's sign-in.
        if not User.objects.select_for_update(no_key=True).filter(pk=user.pk, password=user.password).first():
            raise NotFound
        return
    try:
        user.save()
    except IntegrityError:
        raise Conflict(
            "email_taken", "This address has an account. Sign in to it, then open this link again.", attr="email"
        ) from None


@transaction.atomic
def setup_complete(*, link: Link, user: User, team_name: str) -> Team | None:
    """Make `user` the operator and, given a name, the owner of a first team."""
    lock_installation()
    link_spend(link, Link.Kind.SETUP)
    account_hold(user)
    user.is_operator = True
    user.save(update_fields=["is_operator"])
    return team_create(user=user, name=team_name) if team_name else None


@transaction.atomic
def reset_create(*, actor: Actor, membership_id: str) -> tuple[User, str]:
    """Return a teammate and the link with which they set a new password."""
    actor = lock_as(actor, Permission.MANAGE_TEAM)
    user = membership_to_manage(actor=actor, membership_id=membership_id).user
    if user == actor.user:
        raise Forbidden("To change your own password, choose Sign-in and security.")
    if actor.user is None or not may_reset(maker=actor.user, user=user, team_id=actor.team_id):
        raise Forbidden(
            "This account reaches more than your role does, so you cannot reset its password. "
            "Ask the operator to run `retinue user reset`."
        )
    _cancel_resets(user)
    audit.record(actor=actor, action="reset.created", target=user.email)
    return user, link_issue(kind=Link.Kind.RESET, team=actor.team, email=user.email, maker=actor.user)


@transaction.atomic
def reset_create_by_command(*, email: str) -> str:
    user = account_named(email)
    _cancel_resets(user)
    audit.record_command_in_each_team(user=user, action="reset.created")
    return link_issue(kind=Link.Kind.RESET, email=user.email)


def reset_complete(*, link: Link, password: str) -> User:
    """Set the new password, which signs the account out everywhere."""
    user = User.objects.get(email=link.email)
    _set_password(user, password)
    with transaction.atomic():
        # Written first: its row lock keeps the person from joining a team while the link is checked.
        user.save(update_fields=["password"])
        link_spend(link, Link.Kind.RESET)
        # Whoever had the account before may have connected an identity of their own.
        SocialAccount.objects.filter(user=user).delete()
        old_password_retire(user=user)
        audit.record_in_each_team(user=user, action="reset.used", target=user.email)
    return user


def old_password_retire(*, user: User) -> None:
    """After a new password is saved, end the streams and reset links from before it."""
    _cancel_resets(user)
    for team_id in user.memberships.values_list("team_id", flat=True):
        announce_access_change(team_id)


def _cancel_resets(user: User) -> None:
    Link.objects.filter(kind=Link.Kind.RESET, email=user.email).delete()


def _set_password(user: User, password: str) -> None:
    try:
        validate_password(password, user)
    except ValidationError as error:
        raise Invalid(" ".join(error.messages), attr="password") from None
    user.set_password(password)
