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
from agents.rules.models import TeamRules
from agents.repositories.models import GitHubConnection, Repository
from agents.usage.models import Tally, Trimming, UsageRecord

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
    "UsageRecord",
]
