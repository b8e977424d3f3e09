from django.db import models
from django.utils import timezone

from agents.rules.hosts import MAX_HOST_LENGTH
from runners.sessions.models import Session
from teams.scoping import ScopedManager


class Verdict(models.TextChoices):
    CONTACTED = "contacted"
    UNAPPROVED = "unapproved", "Not approved"
    UNLISTED = "unlisted", "Not listed"
    PRIVATE = "private", "Private address"


class SessionHost(models.Model):
    """A host that a session, or one of its children, tried to reach."""

    root = models.ForeignKey(Session, models.CASCADE, db_index=False, related_name="+")
    host = models.CharField(max_length=MAX_HOST_LENGTH)
    verdict = models.CharField(max_length=16, choices=Verdict)  # on the latest try
    contacted = models.BooleanField(default=False)  # on any try
    granted = models.BooleanField(default=False)  # a person allowed it for this session
    first_at = models.DateTimeField(default=timezone.now)

    unscoped = models.Manager["SessionHost"]()
    objects = ScopedManager["SessionHost"]("root_id")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["root", "host"], name="host_once_per_session")]


def hosts_of(session: Session) -> models.QuerySet[SessionHost]:
    return SessionHost.objects.of(session.root_id).order_by("first_at", "pk")
