from hashlib import sha256

from django.db import transaction
from django.db.models import Exists, OuterRef

from agents.extensions import selection
from agents.providers.selection import default_model
from retinue.core import prepared
from runners.sessions.configuration import Configuration, EnabledExtension
from runners.sessions.models import Session, Snapshot
from runners.worker import capabilities
from skills.sets import current_set
from subagents import sets as subagent_sets
from teams.access import lock_team
from teams.models import Team


def freeze(team: Team) -> Snapshot:
    """Freeze the team's configuration. The caller holds the team's lock, so that no write tears it."""
    extensions = selection.enabled(team.pk, capabilities.lacking())
    skill_set = current_set(team.pk)
    subagent_set = subagent_sets.current_set(team.pk)
    configuration = Configuration(
        model=default_model(team),
        extensions=tuple(EnabledExtension(name=name, settings=values) for name, values in extensions.items()),
        skill_set=skill_set.digest if skill_set else None,
        subagent_set=subagent_set.digest,
    )
    content = configuration.model_dump_json()
    digest = sha256(content.encode()).hexdigest()
    snapshot = prepared.fetch_one(lambda pk, digest: Snapshot.objects.of(pk).filter(digest=digest), team.pk, digest)
    if snapshot is None:
        snapshot = Snapshot(team=team, digest=digest, content=content, skill_set=skill_set, subagent_set=subagent_set)
        snapshot.save()
    snapshot.configuration = configuration
    return snapshot


def collect_unused() -> None:
    # Unscoped: housekeeping serves every team.
    unused = Snapshot.unscoped.filter(~Exists(Session.unscoped.filter(snapshot=OuterRef("pk"))))
    for team_id in set(unused.values_list("team_id", flat=True)):
        with transaction.atomic():
            lock_team(team_id)
            unused.filter(team_id=team_id).delete()
