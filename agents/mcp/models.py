from django.db import models
from pydantic import Field

from retinue.core.encryption import HoldsSecret
from retinue.core.ids import ID_LENGTH, new_id
from retinue.core.schema import Frozen
from teams.scoping import TeamOwned

NAME_LENGTH = 40


class SignIn(models.TextChoices):
    OAUTH = "oauth", "OAuth"
    BEARER = "bearer", "Bearer token"
    NONE = "none", "None"


class Access(Frozen):
    """How to reach a server. The address is sealed with the rest, since some services put a key in it."""

    url: str = Field(repr=False)
    token: str = Field(default="", repr=False)
    # An OAuth client that an admin registered, and the only authorization server that it is shown to.
    client_id: str = ""
    client_secret: str = Field(default="", repr=False)
    issuer: str = ""


class McpServer(TeamOwned, HoldsSecret):
    bound_to = ("team_id", "id")
    secret_keys = ("token", "client_secret")

    id = models.CharField(primary_key=True, max_length=ID_LENGTH, default=new_id)
    name = models.CharField(max_length=NAME_LENGTH)
    host = models.TextField()
    sign_in = models.CharField(max_length=16, choices=SignIn)
    enabled = models.BooleanField(default=True)
    listed_at = models.DateTimeField(null=True)  # when it last gave its tools
    problem = models.TextField(blank=True)  # why the latest test failed

    class Meta:
        constraints = [models.UniqueConstraint(fields=["team", "name"], name="mcp_server_once_per_team")]

    @property
    def access(self) -> Access:
        return Access.model_validate_json(self.unseal())

    @property
    def is_active(self) -> bool:
        return self.enabled and self.listed_at is not None


class McpTool(TeamOwned):
    """A tool as its server described it to an admin. `allowed` is permission, so it is looked up at each use."""

    server = models.ForeignKey(McpServer, models.CASCADE, related_name="tools")
    name = models.TextField()
    description = models.TextField(blank=True)
    schema = models.TextField()
    allowed = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["server", "name"], name="mcp_tool_once_per_server")]


class McpOAuthValue(TeamOwned, HoldsSecret):
    """What the SDK keeps for one server: tokens, a client's registration, or a sign-in that is under way."""

    bound_to = ("team_id", "server_id", "key")
    secret_keys = ("access_token", "refresh_token", "id_token", "client_secret", "code_verifier")

    server = models.ForeignKey(McpServer, models.CASCADE, related_name="+")
    key = models.CharField(max_length=128)
    expires_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["server", "key"], name="mcp_oauth_key_once_per_server")]
