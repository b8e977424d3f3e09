from django.conf import settings
from django.db import models
from django.utils import timezone

from agents.providers.models import REF_LENGTH
from agents.providers.prices import COST_PLACES
from retinue.core.ids import ID_LENGTH
from teams.scoping import TeamOwned

COST_DIGITS = 20


class UsageRecord(TeamOwned):
    """One model call. It outlives its session, so deleting sessions frees no budget."""

    created_at = models.DateTimeField(default=timezone.now)
    session_id = models.CharField(max_length=ID_LENGTH)
    root_id = models.CharField(max_length=ID_LENGTH)
    user = models.ForeignKey(
        settings.AUTH_USER_MODEL, null=True, on_delete=models.SET_NULL, related_name="+", db_index=False
    )
    subagent = models.TextField(blank=True)
    purpose = models.TextField()
    model = models.CharField(max_length=REF_LENGTH)
    # The session's own model, or a child's parent's, where another took the turn. Savings are estimated from it.
    instead_of = models.CharField(max_length=REF_LENGTH, blank=True, default="")
    account = models.CharField(max_length=10)
    input_tokens = models.BigIntegerField()
    output_tokens = models.BigIntegerField()
    cache_read_tokens = models.BigIntegerField()
    cache_write_tokens = models.BigIntegerField()
    cost = models.DecimalField(max_digits=COST_DIGITS, decimal_places=COST_PLACES, null=True)
    # What the call would have cost more without the provider's cache. Writing to it makes this negative.
    cache_saving = models.DecimalField(max_digits=COST_DIGITS, decimal_places=COST_PLACES, null=True)
    # The provider gave no count: the call is under way, was cut short, or went to an endpoint that reports none.
    estimated = models.BooleanField(default=False)

    # Under a budget the row is written before the call, and holds the most that the call can take.
    held_until = models.DateTimeField(null=True)
    held_tokens = models.BigIntegerField(default=0)
    held_cost = models.DecimalField(max_digits=COST_DIGITS, decimal_places=COST_PLACES, null=True)
    tallied = models.BooleanField(default=False)

    class Meta:
        indexes = [
            models.Index(fields=["team", "created_at"], name="usage_by_time"),
            models.Index(fields=["team", "tallied"], condition=models.Q(tallied=False), name="usage_not_tallied"),
        ]


class UsageDay(TeamOwned):
    """The sum of one day's tallied records that have the same labels."""

    day = models.DateField()
    model = models.CharField(max_length=REF_LENGTH)
    account = models.CharField(max_length=10)
    user = models.ForeignKey(
        settings.AUTH_USER_MODEL, null=True, on_delete=models.SET_NULL, related_name="+", db_index=False
    )
    subagent = models.TextField(blank=True)
    instead_of = models.CharField(max_length=REF_LENGTH, blank=True)
    by_root = models.BooleanField()

    calls = models.BigIntegerField()
    input_tokens = models.BigIntegerField()
    cache_read_tokens = models.BigIntegerField()
    cache_write_tokens = models.BigIntegerField()
    output_tokens = models.BigIntegerField()
    known_cost = models.DecimalField(max_digits=COST_DIGITS, decimal_places=COST_PLACES)
    unpriced_calls = models.BigIntegerField()
    estimated_calls = models.BigIntegerField()
    known_cache_saving = models.DecimalField(max_digits=COST_DIGITS, decimal_places=COST_PLACES)
    unpriced_cache_reads = models.BigIntegerField()
    cache_priced_calls = models.BigIntegerField()

    class Meta:
        indexes = [models.Index(fields=["team", "day"], name="usage_by_day")]


class Trimming(TeamOwned):
    """One command's output that was shrunk before a model read it."""

    created_at = models.DateTimeField(default=timezone.now)
    model = models.CharField(max_length=REF_LENGTH)
    removed_bytes = models.IntegerField()

    class Meta:
        indexes = [models.Index(fields=["team", "created_at"], name="trimming_by_time")]


class Tally(TeamOwned):
    """The sum of the tallied records in one budget's scope, so that a check reads only the few newer ones."""

    scope = models.CharField(max_length=40)
    tokens = models.BigIntegerField()
    cost = models.DecimalField(max_digits=COST_DIGITS, decimal_places=COST_PLACES)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["team", "scope"], name="one_tally_per_scope")]
