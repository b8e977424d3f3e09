from django.db import models
from django.utils import timezone

from retinue.core.ids import ID_LENGTH, new_id
from teams.scoping import TeamOwned


class Subagent(TeamOwned):
    """One that the team wrote."""

    id = models.CharField(primary_key=True, max_length=ID_LENGTH, default=new_id)
    name = models.TextField()
    name_digest = models.CharField(max_length=64)  # of the folded name, which can be too long for an index
    model = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)
    updated_at = models.DateTimeField(default=timezone.now)
    description = models.TextField()
    instructions = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["team", "name_digest"], name="subagent_name_once_per_team")]


class Override(TeamOwned):
    """What a team changed in a built-in. The other fields follow Retinue's upgrades."""

    built_in = models.CharField(max_length=32)
    fields = models.JSONField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["team", "built_in"], name="override_once_per_team")]


class SubagentSet(TeamOwned):
    """The catalog as it stood at some moment. Its members never change, so a snapshot only has to name it."""

    digest = models.CharField(max_length=64)
    # Until the catalog changes, the edition of the built-ins with which this set is the current one.
    current_with = models.CharField(max_length=64, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["team", "digest"], name="subagent_set_once_per_team")]


class FrozenSubagent(models.Model):
    subagent_set = models.ForeignKey(SubagentSet, models.CASCADE, related_name="members")
    name = models.TextField()
    model = models.TextField()
    read_only = models.BooleanField()
    description = models.TextField()
    # Last, so that SQLite reads the other columns without walking past it.
    instructions = models.TextField()
