from django.db import models

from retinue.core.encryption import HoldsSecret
from teams.scoping import TeamOwned


class BraveKey(TeamOwned, HoldsSecret):
    bound_to = ("team_id",)

    last_four = models.CharField(max_length=4, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["team"], name="one_brave_key_per_team")]
