"""Deleting a team: it closes at once, and workers then erase its data in small steps."""

from django.apps import apps
from django.db import transaction
from django.utils import timezone

from retinue.core.encryption import HoldsSecret
from retinue.core.errors import Invalid
from teams.access import Actor, Permission, announce_access_change, lock_as
from teams.models import ApiKey, Membership
from teams.scoping import TeamOwned


@transaction.atomic
def team_delete(*, actor: Actor, slug: str) -> None:
    """`slug` is the team's, typed out as confirmation. Its people keep their accounts."""
    team = lock_as(actor, Permission.OWN_TEAM).team
    if slug.strip().lower() != team.slug:
        raise Invalid(f"Type {team.slug} to delete this team.", attr="slug")

    for model in apps.get_models():
        if issubclass(model, TeamOwned) and (model in (Membership, ApiKey) or HoldsSecret in model.__mro__):
            model.objects.of(team.pk).delete()
    team.links.all().delete()
    # No address can hold this slug, and the old one is free again.
    team.slug, team.name, team.deleted_at = f"(deleted {team.pk})", "", timezone.now()
    team.save()
    announce_access_change(team.pk)
