"""Finds the installed extension packages."""

import logging
from functools import cache
from importlib.metadata import entry_points

from agents.extensions.manifest import Circumstances, Manifest

logger = logging.getLogger(__name__)

GROUP = "retinue.extensions"


@cache
def installed() -> dict[str, Manifest]:
    manifests = {}
    for entry_point in sorted(entry_points(group=GROUP)):
        try:
            manifest = entry_point.load()
            manifests[manifest.name] = manifest
        except Exception:
            logger.exception("The extension %s cannot be loaded.", entry_point.name)
    return manifests


def enabled(circumstances: Circumstances) -> list[Manifest]:
    """The extensions that a new session of the team gets, required ones first."""
    usable = [each for each in installed().values() if each.enabled_by_default and not each.unavailable(circumstances)]
    return sorted(usable, key=lambda manifest: not manifest.required)
