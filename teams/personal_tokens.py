"""Personal tokens, which `retinue login` saves. Each acts as one person in one team."""

from django.db import transaction

from retinue.core.errors import NotFound
from teams import audit
from teams.access import Actor, Permission, announce_access_change, lock_as
from teams.keys import note_use
from teams.models import Membership, PersonalToken
from teams.tokens import new_token, token_hash

PREFIX = "rtn_user_"


@transaction.atomic
def token_create(*, actor: Actor, name: str) -> tuple[PersonalToken, str]:
    """Return the token and its secret, which is not stored."""
    lock_as(actor, Permission.VIEW_TEAM)
    membership = Membership.objects.of(actor.team_id).select_related("user").get(user=actor.user)
    secret = new_token(PREFIX)
    token = PersonalToken(
        team=actor.team,
        membership=membership,
        name=name,
        token_hash=token_hash(secret),
        password_hash=token_hash(membership.user.password),
    )
    token.save()
    audit.record(actor=actor, action="login.created", target=name)
    return token, secret


def token_list(*, actor: Actor) -> list[PersonalToken]:
    """The working tokens, newest first: a member's own, and for an admin those of everyone whom they can manage."""
    actor.require(Permission.VIEW_TEAM)
    tokens = PersonalToken.objects.of(actor.team_id).select_related("membership__user").order_by("-created_at")
    if not actor.can(Permission.MANAGE_TEAM):
        tokens = tokens.filter(membership__user=actor.user)
    return [token for token in tokens if token.is_live and actor.covers(token.membership.role)]


@transaction.atomic
def token_revoke(*, actor: Actor, token_id: str) -> PersonalToken:
    actor = lock_as(actor, Permission.VIEW_TEAM)
    token = next((each for each in token_list(actor=actor) if each.pk == token_id), None)
    if token is None:
        raise NotFound
    token.delete()
    audit.record(actor=actor, action="login.revoked", target=token.name, details={"of": token.membership.user.email})
    announce_access_change(actor.team_id)
    return token


def token_authenticate(secret: str) -> PersonalToken | None:
    # Unscoped, because the token is what names the team.
    tokens = PersonalToken.unscoped.select_related("team", "membership__user")
    token = tokens.filter(token_hash=token_hash(secret)).first()
    if token is None or not token.is_live:
        return None
    note_use(token)
    return token
