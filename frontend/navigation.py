"""What the sidebar and the tabs hold. An entry shows once the viewer has its permission."""

from dataclasses import dataclass

from teams.access import Permission


@dataclass(frozen=True)
class Page:
    label: str
    url_name: str  # reversed with the team's slug
    permission: Permission


@dataclass(frozen=True)
class Section:
    """A sidebar entry. It leads to its first page; several pages are its tabs."""

    label: str
    icon: str
    pages: list[Page]


AGENT = [
    Page("Models", "models", Permission.VIEW_AGENT),
    Page("Extensions", "extensions", Permission.VIEW_AGENT),
    Page("Skills", "skills", Permission.VIEW_CATALOG),
    Page("Subagents", "subagents", Permission.VIEW_AGENT),
]
SETTINGS = [
    Page("Team", "team-settings", Permission.VIEW_TEAM),
    Page("Members", "members", Permission.VIEW_TEAM),
    Page("Repositories", "repositories", Permission.VIEW_AGENT),
    Page("Rules", "rules", Permission.VIEW_AGENT),
    Page("MCP servers", "mcp-servers", Permission.VIEW_AGENT),
    Page("Memory", "memory", Permission.VIEW_AGENT),
    Page("API keys", "keys", Permission.MANAGE_TEAM),
    Page("Logins", "tokens", Permission.VIEW_TEAM),
    Page("Audit log", "audit", Permission.MANAGE_TEAM),
    Page("Data", "team-data", Permission.OWN_TEAM),
]

SECTIONS = [
    Section("Sessions", "sessions", [Page("Sessions", "session-list", Permission.USE_SESSIONS)]),
    Section("Agent", "agent", AGENT),
    Section("Usage", "chart", [Page("Usage", "usage", Permission.VIEW_AGENT)]),
    Section("Settings", "settings", SETTINGS),
]
