"""Team API keys."""

from collections.abc import Collection
from datetime import timedelta

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from retinue.core import prepared
from retinue.core.errors import Invalid, NotFound
from teams import audit
from teams.access import Actor, Permission, announce_access_change, lock_as
from teams.models import ApiKey, PersonalToken, Scope
from teams.tokens import new_token, token_hash
from teams.validation import clean_name, validate

_LAST_USE_PRECISION = timedelta(minutes=1)


@transaction.atomic
def key_create(
    *, actor: Actor, name: str, scopes: Collection[str], lifetime: timedelta | None = None
) -> tuple[ApiKey, str]:
    """Return the key and its secret, which is not stored and cannot be shown again."""
    lock_as(actor, Permission.MANAGE_TEAM)
    if not scopes or not set(scopes) <= set(Scope.values):
        raise Invalid(f"Choose one or more of the scopes {' and '.join(Scope.values)}.", attr="scopes")

    secret = new_token("rtn_key_")
    key = ApiKey(
        team=actor.team,
        name=clean_name(name),
        scopes=[scope for scope in Scope.values if scope in scopes],
        token_hash=token_hash(secret),
        last_characters=secret[-4:],
        created_by=actor.user,
        expires_at=None if lifetime is None else timezone.now() + lifetime,
    )
    validate(key)
    key.save()
    audit.record(actor=actor, action="key.created", target=key.name, details={"scopes": key.scopes})
    return key, secret


@transaction.atomic
def key_revoke(*, actor: Actor, key_id: str) -> ApiKey:
    lock_as(actor, Permission.MANAGE_TEAM)
    key = ApiKey.objects.of(actor.team_id).filter(pk=key_id).first()
    if key is None:
        raise NotFound
    if key.revoked_at is None:
        key.revoked_at = timezone.now()
        key.save(update_fields=["revoked_at"])
        audit.record(actor=actor, action="key.revoked", target=key.name)
        announce_access_change(actor.team_id)
    return key


def key_list(*, actor: Actor) -> QuerySet[ApiKey]:
    """The keys that have not been revoked, newest first."""
    actor.require(Permission.MANAGE_TEAM)
    keys = ApiKey.objects.of(actor.team_id).filter(revoked_at=None)
    return keys.select_related("created_by").order_by("-created_at")


def keys_left_behind(*, actor: Actor) -> list[ApiKey]:
    """Working keys whose makers are no longer in the team, and may have kept a copy."""
    keys = (
        key_list(actor=actor).exclude(created_by=None).exclude(created_by__in=actor.team.membership_set.values("user"))
    )
    return [key for key in keys if key.is_live]


def key_authenticate(secret: str) -> ApiKey | None:
    # Unscoped, because the key is what names the team.
    key = prepared.fetch_one(
        lambda hashed: ApiKey.unscoped.select_related("team").filter(token_hash=hashed), token_hash(secret)
    )
    if key is None or not key.is_live:
        return None
    note_use(key)
    return key


def note_use(key: ApiKey | PersonalToken) -> None:
    now = timezone.now()
    if key.last_used_at is None or now - key.last_used_at >= _LAST_USE_PRECISION:
        stale = type(key).objects.of(key.team_id).filter(Q(last_used_at=key.last_used_at), pk=key.pk)
        stale.update(last_used_at=now)
