from agents.extensions.models import ExtensionChoice
from agents.providers.models import (
    DeviceLogin,
    KeyWitness,
    PlatformCredential,
    PlatformPreferences,
    TeamCredential,
    TeamPreferences,
)
from agents.usage.models import Tally, UsageRecord

__all__ = [
    "DeviceLogin",
    "ExtensionChoice",
    "KeyWitness",
    "PlatformCredential",
    "PlatformPreferences",
    "Tally",
    "TeamCredential",
    "TeamPreferences",
    "UsageRecord",
]
