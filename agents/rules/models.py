from datetime import timedelta

from django.db import models

from agents.rules.hosts import is_listed
from teams.scoping import TeamOwned


class Network(models.TextChoices):
    ASK = "ask", "Ask about each new host"
    LISTED = "listed", "Only the listed hosts"
    PUBLIC = "public", "Any public host"


class Approvals(models.TextChoices):
    NONE = "none", "Nothing"
    RISKY = "risky", "Risky commands"
    CHANGES = "changes", "Every change"


class TeamRules(TeamOwned):
    """Permission, not configuration: looked up at each use, and in no snapshot. Without a row, the defaults hold."""

    network = models.CharField(max_length=16, choices=Network, default=Network.ASK)
    hosts = models.JSONField(default=list)  # as `hosts.pattern_of` spells them
    approvals = models.CharField(max_length=16, choices=Approvals, default=Approvals.NONE)
    patience_minutes = models.PositiveIntegerField(default=60)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["team"], name="one_set_of_rules_per_team")]

    def allows(self, host: str) -> bool:
        return self.network == Network.PUBLIC or is_listed(host, self.hosts)

    @property
    def patience(self) -> timedelta:
        return timedelta(minutes=self.patience_minutes)
