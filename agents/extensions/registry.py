"""Finds the installed extension packages."""

import logging
import re
from dataclasses import dataclass
from functools import cache
from importlib.metadata import EntryPoint, entry_points

from django.utils.module_loading import import_string
from pydantic import TypeAdapter

from agents.extensions.manifest import Manifest
from agents.extensions.models import NAME_LENGTH

logger = logging.getLogger(__name__)

GROUP = "retinue.extensions"
OUR_PACKAGE = "retinue"
_NAME = re.compile(rf"[a-z][a-z0-9-]{{0,{NAME_LENGTH - 1}}}")


@dataclass(frozen=True)
class Broken:
    name: str
    package: str
    problem: str


def installed() -> dict[str, Manifest]:
    return discover()[0]


def broken() -> list[Broken]:
    return discover()[1]


@cache
def discover() -> tuple[dict[str, Manifest], list[Broken]]:
    manifests: dict[str, Manifest] = {}
    failures = []
    # Ours come first, so that no other package takes one of their names.
    for entry_point in sorted(entry_points(group=GROUP), key=lambda each: (_package(each) != OUR_PACKAGE, each.name)):
        if entry_point.name in manifests:
            problem = "Another package has an extension of this name."
        else:
            try:
                manifests[entry_point.name] = _load(entry_point)
                continue
            except (Exception, SystemExit) as error:
                logger.exception("The extension %s cannot be loaded.", entry_point.name)
                # Every team sees this, and an error's own text may hold paths or secrets.
                problem = f"It cannot be loaded ({type(error).__name__}); the server's log has the cause."
        fix = "The operator can repair or remove the package and restart Retinue."
        failures.append(Broken(entry_point.name, _package(entry_point), f"{problem} {fix}"))
    return manifests, failures


def _load(entry_point: EntryPoint) -> Manifest:
    manifest = entry_point.load()
    if not isinstance(manifest, Manifest):
        raise TypeError(f"{entry_point.value} is not a Manifest.")
    if manifest.name != entry_point.name or not _NAME.fullmatch(manifest.name):
        raise ValueError("The manifest and its entry point need the same name, of a to z, digits and hyphens.")
    # Ours ship with the server and are imported on first use. Another's fault must show before a session meets it.
    if _package(entry_point) != OUR_PACKAGE:
        TypeAdapter(tuple[str, ...]).validate_python(manifest.requires)
        manifest.settings.model_json_schema()
        import_string(manifest.runtime)
    return manifest


def _package(entry_point: EntryPoint) -> str:
    return entry_point.dist.name if entry_point.dist else entry_point.module
