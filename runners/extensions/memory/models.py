from django.conf import settings
from django.db import models
from django.utils import timezone

from retinue.core.ids import ID_LENGTH, new_id
from teams.scoping import TeamOwned


class Scope(models.TextChoices):
    TEAM = "team"
    REPOSITORY = "repository"
    PERSONAL = "personal"


def audience(repository: str = "", owner_id: int | None = None) -> str:
    """Whom a note is for, as one word by which the ranker can filter."""
    return f"person:{owner_id}" if owner_id else f"repository:{repository}" if repository else "team"


class Note(TeamOwned):
    id = models.CharField(primary_key=True, max_length=ID_LENGTH, default=new_id)
    repository = models.TextField(blank=True)
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, null=True, related_name="+")
    text = models.TextField()
    digest = models.CharField(max_length=64)  # of the text, without letter case
    session_ids = models.JSONField(default=list)  # where it came from, newest first; it outlives them
    replaced = models.JSONField(default=list)  # the texts of the notes that were merged into it
    edited_by = models.TextField(blank=True)
    revision = models.BigIntegerField()  # the notebook's, when it was written
    updated_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [
            models.Index(fields=["team", "revision"], name="note_changes"),
            models.Index(fields=["team", "digest"], name="note_by_text"),
        ]

    @property
    def scope(self) -> Scope:
        return Scope.PERSONAL if self.owner_id else Scope.REPOSITORY if self.repository else Scope.TEAM


class Notebook(TeamOwned):
    """Counts the changes to a team's notes, so that each process knows what its index lacks. Writers lock it."""

    id = models.CharField(primary_key=True, max_length=ID_LENGTH, default=new_id)
    revision = models.BigIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["team"], name="one_notebook_per_team")]


class Distillation(TeamOwned):
    """How far a root session has been distilled, and when to look at it next."""

    session = models.OneToOneField("runners.Session", models.CASCADE, primary_key=True, related_name="+")
    through_seq = models.IntegerField(default=0)
    due_at = models.DateTimeField(null=True, db_index=True)
    failures = models.SmallIntegerField(default=0)
