from django.db import models

from retinue.core.encryption import HoldsSecret
from retinue.core.ids import ID_LENGTH, new_id
from teams.scoping import TeamOwned

NAME_LENGTH = 201


class GitHubConnection(TeamOwned, HoldsSecret):
    bound_to = ("team_id",)

    login = models.TextField(blank=True)  # empty for a token that belongs to no person
    last_four = models.CharField(max_length=4)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["team"], name="one_github_connection_per_team")]


class Repository(TeamOwned):
    """A repository that the team's sessions may reach with its token."""

    id = models.CharField(primary_key=True, max_length=ID_LENGTH, default=new_id)
    name = models.CharField(max_length=NAME_LENGTH)  # owner/name, in lower case
    setup_script = models.TextField(blank=True)
    variables = models.JSONField(default=dict, blank=True)
    checks = models.JSONField(default=list, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["team", "name"], name="repository_once_per_team")]
