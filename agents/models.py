from agents.extensions.models import ExtensionChoice
from agents.mcp.models import McpOAuthValue, McpServer, McpTool
from agents.providers.models import (
    DeviceLogin,
    KeyWitness,
    PlatformCredential,
    PlatformPreferences,
    TeamCredential,
    TeamPreferences,
)
from agents.repositories.models import GitHubConnection, Repository
from agents.rules.models import TeamRules
from agents.usage.models import Tally, Trimming, UsageDay, UsageRecord

__all__ = [
    "DeviceLogin",
    "ExtensionChoice",
    "GitHubConnection",
    "KeyWitness",
    "McpOAuthValue",
    "McpServer",
    "McpTool",
    "PlatformCredential",
    "PlatformPreferences",
    "Repository",
    "Tally",
    "TeamCredential",
    "TeamPreferences",
    "TeamRules",
    "Trimming",
    "UsageDay",
    "UsageRecord",
]
