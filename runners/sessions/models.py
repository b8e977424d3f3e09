from decimal import Decimal
from functools import cached_property

from django.conf import settings
from django.db import models
from django.utils import timezone

from retinue.core.ids import ID_LENGTH, new_id
from runners.sessions.configuration import Configuration
from runners.sessions.events import EVENT_TYPES, SCHEMA_VERSION, EventData, RequestOpened
from runners.sessions.states import ENDED, Status, Verification, WaitingFor
from teams.scoping import ScopedManager, TeamOwned

TITLE_LENGTH = 100
_IS_ROOT = models.Q(parent__isnull=True)
_BY_KEY = models.Q(starter__isnull=True)


class Snapshot(TeamOwned):
    """A team's configuration as it stood at some moment. Never changed, and shared by sessions."""

    digest = models.CharField(max_length=64)
    # The sets that `content` names. The keys keep them, and their files, from being collected.
    skill_set = models.ForeignKey("skills.SkillSet", models.RESTRICT, null=True, related_name="+")
    subagent_set = models.ForeignKey("subagents.SubagentSet", models.RESTRICT, null=True, related_name="+")
    content = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["team", "digest"], name="snapshot_once_per_team")]

    @cached_property
    def configuration(self) -> Configuration:
        return Configuration.model_validate_json(self.content)


class Session(TeamOwned):
    id = models.CharField(primary_key=True, max_length=ID_LENGTH, default=new_id)
    parent = models.ForeignKey("self", models.CASCADE, null=True, related_name="children", db_index=False)
    root_id = models.CharField(max_length=ID_LENGTH)  # a root's own id
    snapshot = models.ForeignKey(Snapshot, models.RESTRICT, related_name="sessions")
    # No starter means that a team key started it.
    starter = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
    started_by = models.TextField()
    private = models.BooleanField(default=False)
    unattended = models.BooleanField(default=False)
    title = models.CharField(max_length=TITLE_LENGTH)
    model_choice = models.JSONField()
    repository = models.TextField(blank=True)  # owner/name, on a root that started from one
    ref = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    # Set only on a child
    depth = models.SmallIntegerField(default=0)
    subagent = models.TextField(null=True)  # noqa: DJ001
    model_reason = models.TextField(null=True)  # noqa: DJ001
    read_only = models.BooleanField(default=False)
    parallel_limit = models.SmallIntegerField(null=True)  # how many children of its root may run at once
    turn_limit = models.IntegerField(null=True)
    minute_limit = models.IntegerField(null=True)

    # What the event log adds up to, kept here for lists.
    status = models.CharField(max_length=16, choices=Status)
    waiting_for = models.CharField(max_length=16, choices=WaitingFor, null=True)  # noqa: DJ001
    result = models.TextField(null=True)  # noqa: DJ001
    error = models.TextField(null=True)  # noqa: DJ001
    model = models.TextField()  # "provider/model", of the latest call
    verification = models.CharField(max_length=16, choices=Verification, default=Verification.NOT_CHECKED)
    input_tokens = models.BigIntegerField(default=0)
    output_tokens = models.BigIntegerField(default=0)
    cost = models.DecimalField(max_digits=15, decimal_places=8, null=True, default=Decimal(0))  # None is unknown
    # Its title and its notes. Apart from `cost`, which only the lease's holder may write.
    aside_cost = models.DecimalField(max_digits=15, decimal_places=8, null=True, default=Decimal(0))
    context_tokens = models.IntegerField(default=0)
    context_window = models.IntegerField(default=0)
    last_seq = models.IntegerField(default=0)
    worked_seconds = models.FloatField(default=0)  # since the last message
    updated_at = models.DateTimeField(default=timezone.now)

    # Scheduling
    queued_at = models.DateTimeField(default=timezone.now)
    lease_generation = models.IntegerField(default=0)
    # When the session is queued again by itself: the end of its lease, or of its wait.
    due_at = models.DateTimeField(null=True)
    runner = models.ForeignKey("runners.Runner", models.SET_NULL, null=True, related_name="+", db_index=False)
    workspace_id = models.CharField(max_length=ID_LENGTH, default=new_id)

    class Meta:
        indexes = [
            # Partial, since PostgreSQL cannot read an index in order past a column that is asked to be null.
            models.Index(fields=["team", "-created_at"], condition=_IS_ROOT, name="session_roots"),
            models.Index(fields=["team", "status", "-created_at"], condition=_IS_ROOT, name="session_roots_by_status"),
            models.Index(fields=["team", "starter", "-created_at"], condition=_IS_ROOT, name="session_roots_of_people"),
            models.Index(fields=["team", "-created_at"], condition=_IS_ROOT & _BY_KEY, name="session_roots_of_keys"),
            # With the team, or SQLite may take the team's own index for the better one and read all its sessions.
            models.Index(fields=["parent", "team"], condition=models.Q(parent__isnull=False), name="session_children"),
            models.Index(fields=["root_id", "team"], name="session_tree"),
            models.Index(fields=["status", "team", "queued_at"], name="session_schedule"),
            models.Index(fields=["runner", "workspace_id"], name="session_workspace"),
            models.Index(fields=["due_at"], condition=models.Q(due_at__isnull=False), name="session_due"),
        ]

    @property
    def has_ended(self) -> bool:
        return self.status in ENDED

    @property
    def topic(self) -> str:
        """Its name on the live feed."""
        return self.topic_of(self.id)

    @staticmethod
    def topic_of(session_id: str) -> str:
        return f"session.{session_id}"


class Event(models.Model):
    pk = models.CompositePrimaryKey("session", "seq")
    session = models.ForeignKey(Session, models.CASCADE, db_index=False, related_name="+")
    seq = models.IntegerField()
    type = models.CharField(max_length=32)
    version = models.SmallIntegerField(default=SCHEMA_VERSION)
    internal = models.BooleanField(default=False)
    # JSON as text: PostgreSQL's JSON type reorders keys, which would change the prompt's bytes.
    body = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)

    unscoped = models.Manager["Event"]()
    objects = ScopedManager["Event"]("session_id")

    @cached_property
    def data(self) -> EventData:
        return EVENT_TYPES[self.type].model_validate_json(self.body)


class Mail(models.Model):
    """What anyone but the lease's holder wants a session to know. The holder moves it into the event log."""

    class Kind(models.TextChoices):
        STEER = "steer"
        QUEUE = "queue"
        NEWS = "news"
        CANCEL = "cancel"

    session = models.ForeignKey(Session, models.CASCADE, related_name="+")
    kind = models.CharField(max_length=16, choices=Kind)
    type = models.CharField(max_length=32)
    body = models.TextField()

    unscoped = models.Manager["Mail"]()
    objects = ScopedManager["Mail"]("session_id")

    @property
    def data(self) -> EventData:
        return EVENT_TYPES[self.type].model_validate_json(self.body)


class PendingRequest(TeamOwned):
    """A question or approval of the event log that is still open, kept here for lists."""

    id = models.CharField(primary_key=True, max_length=ID_LENGTH)
    session = models.ForeignKey(Session, models.CASCADE, related_name="+")
    body = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField()

    @cached_property
    def request(self) -> RequestOpened:
        return RequestOpened.model_validate_json(self.body)


class SessionFile(TeamOwned):
    """A file that a person attached, or an image that a tool returned."""

    id = models.CharField(primary_key=True, max_length=ID_LENGTH, default=new_id)
    session = models.ForeignKey(Session, models.CASCADE, related_name="+")
    name = models.TextField()
    file = models.ForeignKey("teams.StoredFile", models.RESTRICT, related_name="+")
    # For a raster image: the file itself, or a copy that is small enough for models.
    image = models.ForeignKey("teams.StoredFile", models.RESTRICT, null=True, related_name="+")


class IdempotencyKey(TeamOwned):
    digest = models.CharField(max_length=64)  # of the caller and their key
    request_digest = models.CharField(max_length=64)
    session = models.ForeignKey(Session, models.CASCADE, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["team", "digest"], name="idempotency_key_once")]
