from django.db import models

from teams.scoping import TeamOwned

NAME_LENGTH = 64


class ExtensionChoice(TeamOwned):
    """Where a team departs from an extension's defaults. It outlives the package, which may be installed again."""

    name = models.CharField(max_length=NAME_LENGTH)
    enabled = models.BooleanField(null=True)  # None leaves it to the manifest
    settings = models.JSONField(default=dict)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["team", "name"], name="one_choice_per_team_extension")]
