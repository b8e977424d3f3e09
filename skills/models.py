from posixpath import dirname

from django.db import models
from django.utils import timezone

from retinue.core.github_address import MAX_REF_LENGTH
from retinue.core.ids import ID_LENGTH, new_id
from skills import limits
from teams.models import StoredFile
from teams.scoping import TeamOwned


class Skill(TeamOwned):
    """A folder of a repository, pinned to a commit."""

    id = models.CharField(primary_key=True, max_length=ID_LENGTH, default=new_id)
    repository = models.TextField()
    ref = models.CharField(max_length=MAX_REF_LENGTH)
    path = models.TextField()  # of its SKILL.md
    created_at = models.DateTimeField(default=timezone.now)

    # What a refresh replaces.
    commit = models.CharField(max_length=40)
    slug = models.CharField(max_length=limits.SLUG_LENGTH)
    name = models.CharField(max_length=limits.NAME_LENGTH)
    description = models.TextField()
    model_invocable = models.BooleanField()
    warnings = models.JSONField()
    archive = models.ForeignKey(StoredFile, models.RESTRICT, related_name="+")
    fingerprint = models.CharField(max_length=64)  # of the paths, modes and contents of its files
    size = models.PositiveIntegerField()
    updated_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["team", "slug"], name="skill_name_once_per_team")]

    @property
    def folder(self) -> str:
        return dirname(self.path)

    @property
    def follows_ref(self) -> bool:
        return self.ref != self.commit


class SkillSet(TeamOwned):
    """The catalog as it stood at some moment. Its content never changes, so a snapshot only has to name it."""

    digest = models.CharField(max_length=64)
    is_current = models.BooleanField(default=False)
    # Last, so that SQLite reads the other columns without walking past it.
    content = models.TextField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["team", "digest"], name="skill_set_once_per_team"),
            models.UniqueConstraint(fields=["team"], condition=models.Q(is_current=True), name="one_current_skill_set"),
        ]


class SkillSetArchive(models.Model):
    """Keeps an archive from being collected while a set holds it."""

    skill_set = models.ForeignKey(SkillSet, models.CASCADE, related_name="archives")
    archive = models.ForeignKey(StoredFile, models.RESTRICT, related_name="+")


class Scan(TeamOwned):
    """A scan that the dashboard started. It runs until it has a result or an error."""

    id = models.CharField(primary_key=True, max_length=ID_LENGTH, default=new_id)
    repository = models.TextField()
    ref = models.CharField(max_length=MAX_REF_LENGTH)
    created_at = models.DateTimeField(default=timezone.now)
    progress = models.TextField()
    error = models.TextField(default="")
    result = models.TextField(default="")
