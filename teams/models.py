from datetime import timedelta
from typing import ClassVar, Self

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.core.validators import RegexValidator
from django.db import models
from django.db.models.functions import Lower
from django.utils import timezone

from retinue.core.encryption import HoldsSecret
from retinue.core.ids import ID_LENGTH, new_id
from teams.scoping import TeamOwned
from teams.tokens import token_hash

NAME_LENGTH = 100
SLUG_LENGTH = 50
TOKEN_IDLE_LIMIT = timedelta(days=90)


class Role(models.TextChoices):
    MEMBER = "member"
    ADMIN = "admin"
    OWNER = "owner"

    def covers(self, other: str) -> bool:
        """Whether this role is at least as high as the other."""
        return Role.values.index(self) >= Role.values.index(other)


class Scope(models.TextChoices):
    SESSIONS = "sessions"
    CONFIG = "config"


class User(AbstractBaseUser):
    email = models.EmailField(unique=True)
    name = models.CharField(max_length=NAME_LENGTH, blank=True)
    is_operator = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)

    objects: ClassVar[BaseUserManager[Self]] = BaseUserManager()

    USERNAME_FIELD = "email"
    EMAIL_FIELD = "email"

    class Meta:
        constraints = [models.UniqueConstraint(Lower("email"), name="user_email_in_any_case")]


class AuthenticatorSecret(HoldsSecret):
    """What a person's authenticator app makes its codes from."""

    bound_to = ("user_id",)

    user = models.OneToOneField(User, on_delete=models.CASCADE, primary_key=True, related_name="+")


class Installation(models.Model):
    """The operator's choices. There is one row."""

    anyone_creates_teams = models.BooleanField(default=False)


class Team(models.Model):
    slug = models.CharField(
        max_length=SLUG_LENGTH,
        unique=True,
        validators=[RegexValidator(r"\A[a-z0-9][a-z0-9_-]*\Z", "Use a to z, digits and hyphens, as in acme-labs.")],
    )
    name = models.CharField(max_length=NAME_LENGTH)
    created_by_operator = models.BooleanField(default=False)
    retention_days = models.PositiveSmallIntegerField(null=True, blank=True)  # None keeps sessions for ever
    deleted_at = models.DateTimeField(null=True, blank=True)  # set until a worker has erased it
    created_at = models.DateTimeField(default=timezone.now)


class Membership(TeamOwned):
    id = models.CharField(primary_key=True, max_length=ID_LENGTH, default=new_id)
    user = models.ForeignKey(User, on_delete=models.CASCADE, related_name="memberships")
    role = models.CharField(max_length=16, choices=Role)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["team", "user"], name="one_membership_per_team")]


class Link(models.Model):
    """A one-time link. Using or revoking it deletes the row."""

    class Kind(models.TextChoices):
        SETUP = "setup"
        INVITATION = "invitation"
        RESET = "reset"

    id = models.CharField(primary_key=True, max_length=ID_LENGTH, default=new_id)
    kind = models.CharField(max_length=16, choices=Kind)
    token_hash = models.CharField(max_length=64, unique=True)
    team = models.ForeignKey(Team, null=True, on_delete=models.CASCADE, related_name="links")
    email = models.EmailField(blank=True)
    role = models.CharField(max_length=16, choices=Role, blank=True)
    # Null for a link from the command line. A deleted maker's links must go, not gain that authority.
    created_by = models.ForeignKey(User, null=True, on_delete=models.CASCADE, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField()


class ApiKey(TeamOwned):
    id = models.CharField(primary_key=True, max_length=ID_LENGTH, default=new_id)
    name = models.CharField(max_length=NAME_LENGTH)
    scopes = models.JSONField(default=list)
    token_hash = models.CharField(max_length=64, unique=True)
    last_characters = models.CharField(max_length=4)
    created_by = models.ForeignKey(User, null=True, blank=True, on_delete=models.SET_NULL, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    last_used_at = models.DateTimeField(null=True, blank=True)
    expires_at = models.DateTimeField(null=True, blank=True)
    revoked_at = models.DateTimeField(null=True, blank=True)

    @property
    def is_live(self) -> bool:
        return self.revoked_at is None and (self.expires_at is None or self.expires_at > timezone.now())


class PersonalToken(TeamOwned):
    """Revoking it deletes the row, as does the end of its membership."""

    id = models.CharField(primary_key=True, max_length=ID_LENGTH, default=new_id)
    membership = models.ForeignKey(Membership, on_delete=models.CASCADE, related_name="+")
    name = models.CharField(max_length=NAME_LENGTH)
    token_hash = models.CharField(max_length=64, unique=True)
    # Of the stored password, so that changing it signs terminals out as it does browsers.
    password_hash = models.CharField(max_length=64)
    created_at = models.DateTimeField(default=timezone.now)
    last_used_at = models.DateTimeField(default=timezone.now)

    @property
    def is_live(self) -> bool:
        is_idle = timezone.now() - self.last_used_at > TOKEN_IDLE_LIMIT
        return not is_idle and self.password_hash == token_hash(self.membership.user.password)


class DeviceCode(models.Model):
    """A `retinue login` that is under way. It has no team until someone approves it."""

    code_hash = models.CharField(max_length=64, unique=True)
    user_code = models.CharField(max_length=9, unique=True)
    name = models.CharField(max_length=NAME_LENGTH)
    wanted_team = models.CharField(max_length=SLUG_LENGTH, blank=True)
    approved_as = models.ForeignKey(Membership, null=True, on_delete=models.CASCADE, related_name="+")
    password_hash = models.CharField(max_length=64, blank=True)  # the approver's, as a token keeps it
    denied = models.BooleanField(default=False)
    expires_at = models.DateTimeField(db_index=True)


class AuditEntry(TeamOwned):
    """Holds labels rather than foreign keys, so that it outlives what it names."""

    actor = models.TextField()
    action = models.CharField(max_length=100)
    target = models.TextField()
    details = models.JSONField(default=dict)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [models.Index(fields=["team", "-id"], name="audit_newest_first")]

    @property
    def summary(self) -> str:
        words = self.action.replace(".", " ").replace("_", " ").capitalize()
        return words.replace("Mcp", "MCP server").replace("Github", "GitHub")

    @property
    def detail_texts(self) -> list[tuple[str, str]]:
        return [(name.replace("_", " "), _in_words(value)) for name, value in self.details.items()]


def _in_words(value: object) -> str:
    if isinstance(value, dict):
        value = [f"{name.replace('_', ' ')} {_in_words(part)}" for name, part in value.items()]
    return ", ".join(map(_in_words, value)) if isinstance(value, list) else str(value)


class StoredFile(TeamOwned):
    sha256 = models.CharField(max_length=64)
    size = models.PositiveBigIntegerField()
    stored_at = models.DateTimeField(default=timezone.now)
    # Last, so that SQLite reads the other columns without walking past the bytes.
    content = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["team", "sha256"], name="one_copy_per_team")]
