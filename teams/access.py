"""Who is acting in a team, and what they may do."""

from dataclasses import dataclass
from enum import Enum, auto

from retinue.core import feed, logs, prepared
from retinue.core.errors import Forbidden, NotFound
from teams.models import ApiKey, Membership, PersonalToken, Role, Scope, Team, User


class Permission(Enum):
    USE_SESSIONS = auto()
    MANAGE_SESSIONS = auto()
    VIEW_AGENT = auto()
    CONFIGURE_AGENT = auto()
    VIEW_CATALOG = auto()
    EDIT_CATALOG = auto()
    VIEW_TEAM = auto()
    MANAGE_TEAM = auto()
    OWN_TEAM = auto()


# The lowest role that has each permission, and the scope, if any, that gives it to a key.
_GRANTS: dict[Permission, tuple[Role, Scope | None]] = {
    Permission.USE_SESSIONS: (Role.MEMBER, Scope.SESSIONS),
    Permission.MANAGE_SESSIONS: (Role.ADMIN, None),
    Permission.VIEW_AGENT: (Role.MEMBER, None),
    Permission.CONFIGURE_AGENT: (Role.ADMIN, None),
    Permission.VIEW_CATALOG: (Role.MEMBER, Scope.CONFIG),
    Permission.EDIT_CATALOG: (Role.ADMIN, Scope.CONFIG),
    Permission.VIEW_TEAM: (Role.MEMBER, None),
    Permission.MANAGE_TEAM: (Role.ADMIN, None),
    Permission.OWN_TEAM: (Role.OWNER, None),
}

# A personal token has these as far as its person's role does, and no others.
_FOR_TOKENS = {
    Permission.USE_SESSIONS,
    Permission.MANAGE_SESSIONS,
    Permission.VIEW_AGENT,
    Permission.VIEW_CATALOG,
    Permission.VIEW_TEAM,
}

COMMAND_LINE = "Command line"


@dataclass(frozen=True, kw_only=True)
class Actor:
    """A person in their role, a team key, or (with neither) the server's command line."""

    team: Team
    user: User | None = None
    key: ApiKey | None = None
    role: Role | None = None
    token: PersonalToken | None = None  # set when the person acts through the API

    @property
    def team_id(self) -> int:
        return self.team.pk

    @property
    def label(self) -> str:
        if self.user:
            return self.user.email
        return f"API key {self.key.name}" if self.key else COMMAND_LINE

    @property
    def is_admin(self) -> bool:
        return self.covers(Role.ADMIN)

    def covers(self, role: str) -> bool:
        return self.role is not None and self.role.covers(role)

    def can(self, permission: Permission) -> bool:
        if self.token and permission not in _FOR_TOKENS:
            return False
        role, scope = _GRANTS[permission]
        return scope in self.key.scopes if self.key else self.covers(role)

    def require(self, permission: Permission) -> None:
        if self.can(permission):
            return
        role, scope = _GRANTS[permission]
        if self.token and permission not in _FOR_TOKENS:
            instead = f" or a team key with the scope '{scope}'" if scope else ""
            raise Forbidden(f"A personal token cannot do this. Use the dashboard{instead}.")
        if self.key is None:
            raise Forbidden(f"Only the team's {role}s can do this.")
        raise Forbidden(f"This key lacks the scope '{scope}'." if scope else "A team key cannot do this.")


def actor_for_user(user: User, team_slug: str) -> Actor:
    membership = user.memberships.select_related("team").filter(team__slug=team_slug).first()
    if membership is None:
        raise NotFound
    logs.note(team_id=membership.team_id)
    return Actor(team=membership.team, user=user, role=Role(membership.role))


def actor_for_key(key: ApiKey | PersonalToken, team_slug: str) -> Actor:
    if key.team.slug != team_slug:
        raise NotFound
    logs.note(team_id=key.team_id)
    if isinstance(key, PersonalToken):
        return Actor(team=key.team, user=key.membership.user, role=Role(key.membership.role), token=key)
    return Actor(team=key.team, key=key)


def actor_for_command(team: Team) -> Actor:
    """Whoever can run the server's commands holds its database, so they act as an owner."""
    return Actor(team=team, role=Role.OWNER)


def require_operator(user: User) -> None:
    if not user.is_operator:
        raise Forbidden("Only this installation's operator can do this.")


def refreshed(actor: Actor) -> Actor | None:
    """The actor as the database has them now, or None once their membership, their key or their password has ended."""
    if actor.key:
        key = ApiKey.objects.of(actor.team_id).select_related("team").filter(pk=actor.key.pk).first()
        return Actor(team=key.team, key=key) if key and key.is_live else None
    if actor.token:
        tokens = PersonalToken.objects.of(actor.team_id).select_related("team", "membership__user")
        token = tokens.filter(pk=actor.token.pk).first()
        return actor_for_key(token, token.team.slug) if token and token.is_live else None
    if actor.user:
        membership = prepared.fetch_one(
            lambda team, user, password: (
                Membership.objects.of(team).select_related("team").filter(user_id=user, user__password=password)
            ),
            actor.team_id,
            actor.user.pk,
            actor.user.password,
        )
        return Actor(team=membership.team, user=actor.user, role=Role(membership.role)) if membership else None
    return actor


def announce_access_change(team_id: int) -> None:
    """Once the transaction commits, tell the team's open streams to call `refreshed`."""
    feed.publish_on_commit(feed.access_topic(team_id), {"type": "access"})


def lock_team(team_id: int) -> Team:
    """Hold the team's row until the transaction ends. Rows that only refer to the team can still be written."""
    team = prepared.fetch_one(lambda pk: Team.objects.select_for_update(no_key=True).filter(pk=pk), team_id)
    if team is None:
        raise NotFound
    return team


def lock_as(actor: Actor, permission: Permission) -> Actor:
    """Lock the team, then check the permission against the role that the actor holds under that lock."""
    lock_team(actor.team_id)
    current = refreshed(actor)
    if current is None:
        raise NotFound
    current.require(permission)
    return current
