from typing import Any

from django.conf import settings
from django.db import models

from agents.llm.messages import ThinkingLevel
from agents.providers.catalog import NAME_LENGTH
from retinue.core.encryption import HoldsSecret
from retinue.core.ids import ID_LENGTH, new_id
from teams.scoping import TeamOwned

PROVIDER_LENGTH = 40
REF_LENGTH = PROVIDER_LENGTH + 1 + NAME_LENGTH
URL_LENGTH = 500


def _dollar_limit() -> models.DecimalField[Any, Any]:
    return models.DecimalField(max_digits=15, decimal_places=6, null=True, blank=True)


class Preferences(models.Model):
    # Replaced at every change, so that a process can tell with one read whether what it remembers still holds.
    revision = models.CharField(max_length=ID_LENGTH, default=new_id)
    default_model = models.CharField(max_length=REF_LENGTH, blank=True)
    # What admins have said about models: {provider: {name: ModelInfo}}.
    described = models.JSONField(default=dict)

    class Meta:
        abstract = True


class TeamPreferences(TeamOwned, Preferences):
    thinking = models.CharField(max_length=10, default=ThinkingLevel.MEDIUM.value)
    month_dollars = _dollar_limit()
    month_tokens = models.BigIntegerField(null=True, blank=True)
    tree_dollars = _dollar_limit()
    tree_tokens = models.BigIntegerField(null=True, blank=True)
    # The operator's grant. Until one is made, only a team that an operator created may use the platform's providers.
    granted = models.BooleanField(null=True)
    grant_dollars = _dollar_limit()
    grant_tokens = models.BigIntegerField(null=True, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["team"], name="one_set_of_preferences_per_team")]

    def is_granted(self, *, created_by_operator: bool) -> bool:
        return created_by_operator if self.granted is None else self.granted


class PlatformPreferences(Preferences):
    """At most one row, whose id is 1."""

    # What the endpoints that the environment names have listed: {base URL: [ModelInfo]}.
    listings = models.JSONField(default=dict)


class Credential(HoldsSecret):
    provider = models.CharField(max_length=PROVIDER_LENGTH)
    base_url = models.CharField(max_length=URL_LENGTH, blank=True)
    last_four = models.CharField(max_length=4, blank=True)
    listed = models.JSONField(default=list)

    class Meta:
        abstract = True


class TeamCredential(TeamOwned, Credential):
    bound_to = ("team_id", "provider", "base_url")

    # The rest is for subscriptions. `generation` counts refreshes, and `refreshing_until` is one worker's claim.
    generation = models.PositiveIntegerField(default=0)
    refreshing_until = models.DateTimeField(null=True)
    signed_out = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["team", "provider"], name="one_credential_per_team_provider")]


class PlatformCredential(Credential):
    bound_to = ("provider", "base_url")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["provider"], name="one_credential_per_platform_provider")]


class DeviceLogin(TeamOwned, HoldsSecret):
    """One attempt to sign in to a subscription. The secret is the vendor's device code, and then the tokens."""

    class State(models.TextChoices):
        PENDING = "pending"
        APPROVED = "approved"  # the tokens are here, and the subscription is yet to be checked
        CONNECTED = "connected"
        FAILED = "failed"

    bound_to = ("team_id", "provider")

    id = models.CharField(primary_key=True, max_length=ID_LENGTH, default=new_id)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, on_delete=models.CASCADE, related_name="+")
    provider = models.CharField(max_length=PROVIDER_LENGTH)
    user_code = models.CharField(max_length=40)
    link = models.CharField(max_length=URL_LENGTH)
    state = models.CharField(max_length=10, choices=State, default=State.PENDING)
    problem = models.TextField(blank=True)
    interval = models.PositiveIntegerField()
    poll_at = models.DateTimeField(null=True, db_index=True)
    expires_at = models.DateTimeField()


class KeyWitness(HoldsSecret):
    """One sealed row from the first start on, so that wrong master keys show before any credential is saved."""
