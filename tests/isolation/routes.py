"""Who may use each route. A route that is missing here fails the isolation test."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Page:
    """For each method that it takes, the least that a caller must be.

    That is "anyone", "user", "operator", or in the team "member", "admin" or "owner".
    "own" is the owner, where the others get 404 because the object is that person's own.
    `things` names the maker in things.py for a URL argument, where that is not the argument's own name.
    """

    get: str | None = None
    post: str | None = None
    things: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Api:
    """`scope` is None where only a personal token will do."""

    scope: str | None
    methods: str
    things: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Socket:
    role: str
    things: dict[str, str] = field(default_factory=dict)


KEY_SESSION = {"id": "key_session_id"}

ROUTES = {
    # Accounts and teams
    "account_login": Page(get="anyone", post="anyone"),
    "account_logout": Page(get="anyone", post="anyone"),
    "account_change_password": Page(get="user", post="user"),
    "account-security": Page(get="user", post="user"),
    "two-step-setup": Page(get="user", post="user"),
    "mfa_authenticate": Page(get="anyone", post="anyone"),
    "link": Page(get="anyone", post="anyone"),
    "home": Page(get="user"),
    "team-create": Page(get="operator", post="operator"),
    "operator": Page(get="operator", post="operator"),
    "team-settings": Page(get="member", post="admin"),
    "team-data": Page(get="owner", post="owner"),
    "team-leave": Page(post="member"),
    "members": Page(get="member", post="admin"),
    "member": Page(get="admin", post="admin"),
    "member-remove": Page(post="admin"),
    "member-reset": Page(post="admin"),
    "link-revoke": Page(post="admin"),
    "keys": Page(get="admin", post="admin"),
    "key-revoke": Page(post="admin"),
    "oauth-device": Page(post="anyone"),
    "oauth-token": Page(post="anyone"),
    "device": Page(get="user", post="user"),
    "tokens": Page(get="member"),
    "token-revoke": Page(post="own"),
    "audit": Page(get="admin"),
    "rules": Page(get="member", post="admin"),
    # Sessions. The session is the owner's, so a member reads it but cannot steer it.
    "first-task": Page(get="member", post="member"),
    "session-list": Page(get="member", post="member"),
    "session-detail": Page(get="member"),
    "session-earlier": Page(get="member"),
    "session-step": Page(get="member"),
    "session-attachment": Page(get="member"),
    "session-send": Page(post="admin"),
    "session-answer": Page(post="admin"),
    "needs-you": Page(get="member"),
    "session-stop": Page(post="admin"),
    "session-delete": Page(post="admin"),
    "session-socket": Socket("member"),
    "api-sessions": Api("sessions", "GET POST"),
    "api-session-upload": Api("sessions", "POST"),
    "api-session": Api("sessions", "GET DELETE", KEY_SESSION),
    "api-session-events": Api("sessions", "GET", KEY_SESSION),
    "api-session-stream": Api("sessions", "GET", KEY_SESSION),
    "api-session-messages": Api("sessions", "POST", KEY_SESSION),
    "api-session-answers": Api("sessions", "POST", KEY_SESSION),
    "api-session-attachment": Api("sessions", "GET", KEY_SESSION),
    "api-session-hosts": Api("sessions", "GET", KEY_SESSION),
    "api-session-cancel": Api("sessions", "POST", KEY_SESSION),
    "api-session-model": Api(None, "POST", {"id": "session_id"}),
    "api-models": Api(None, "GET"),
    "api-token": Api(None, "DELETE"),
    # Skills
    "skills": Page(get="member", post="admin"),
    "skill": Page(get="member"),
    "skill-file": Page(get="member"),
    "skill-commands": Page(get="member"),
    "skill-scan": Page(get="admin", post="admin"),
    "skill-preview": Page(get="admin", things={"row": "index"}),
    "skill-updates": Page(get="admin"),
    "skill-updates-check": Page(post="admin"),
    "skill-refresh": Page(post="admin"),
    "skill-remove": Page(post="admin"),
    "skill-source-remove": Page(post="admin"),
    "api-skills": Api("config", "GET POST"),
    "api-skill-scan": Api("config", "POST"),
    "api-skill": Api("config", "GET DELETE"),
    "api-skill-refresh": Api("config", "POST"),
    # Subagents
    "subagents": Page(get="member"),
    "subagent-create": Page(get="admin", post="admin"),
    "subagent": Page(get="admin", post="admin"),
    "subagent-delete": Page(post="admin"),
    "subagent-built-in": Page(get="admin", post="admin"),
    "subagent-reset": Page(post="admin"),
    "api-subagents": Api("config", "GET POST"),
    "api-subagent-sync": Api("config", "POST"),
    "api-subagent": Api("config", "GET PUT PATCH DELETE"),
    # Models and usage
    "first-model": Page(get="admin", post="admin"),
    "models": Page(get="member", post="admin"),
    "model-provider": Page(get="member", post="admin"),
    "model-provider-remove": Page(post="admin"),
    "model-provider-refresh": Page(post="admin"),
    "model-provider-describe": Page(get="admin", post="admin"),
    "model-provider-forget": Page(post="admin"),
    "model-login-start": Page(post="admin", things={"provider_slug": "unregistered_subscription"}),
    "model-login": Page(get="admin", post="admin"),
    "usage": Page(get="member", post="admin"),
    "usage-export": Page(get="member"),
    "api-savings": Api("sessions", "GET"),
    "platform-models": Page(get="operator", post="operator"),
    "platform-grant": Page(get="operator", post="operator", things={"slug": "team_slug"}),
    "platform-model-provider": Page(get="operator", post="operator"),
    "platform-model-provider-remove": Page(post="operator"),
    "platform-model-provider-refresh": Page(post="operator"),
    "platform-model-provider-describe": Page(get="operator", post="operator"),
    "platform-model-provider-forget": Page(post="operator"),
    # Extensions
    "extensions": Page(get="member", post="admin"),
    "extension-settings": Page(get="member", post="admin", things={"name": "extension_name"}),
    "web-search": Page(get="member", post="admin"),
    # Repositories and changes
    "repositories": Page(get="member", post="admin"),
    "repository": Page(get="member", post="admin"),
    "repository-remove": Page(post="admin"),
    "github-connect": Page(post="admin"),
    "github-disconnect": Page(post="admin"),
    "changes": Page(get="member"),
    "changes-file": Page(get="member"),
    "changes-download": Page(get="member"),
    "comment-add": Page(post="admin"),
    "comment-delete": Page(post="admin"),
    "review-send": Page(post="admin"),
    "changes-publish": Page(post="admin"),
    "api-session-diff": Api("sessions", "GET", KEY_SESSION),
    "api-session-patch": Api("sessions", "GET", KEY_SESSION),
    "api-session-file": Api("sessions", "GET", KEY_SESSION),
    "api-session-publish": Api("sessions", "POST", KEY_SESSION),
    # MCP and memory
    "mcp-servers": Page(get="member", post="admin"),
    "mcp-server": Page(get="member", post="admin"),
    "mcp-tools": Page(post="admin"),
    "mcp-remove": Page(post="admin"),
    "mcp-callback": Page(get="admin"),
    "memory": Page(get="member", post="admin"),
    "note": Page(get="member", post="member"),
    "note-delete": Page(post="member"),
    "api-memory": Api("sessions", "GET"),
    # Reference
    "openapi": Page(get="anyone"),
    "api-reference": Page(get="user"),
}
