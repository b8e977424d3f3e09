"""Scans that the dashboard starts. Each runs on a thread of the web process, so it needs no worker's slot."""

import logging
import threading
from datetime import datetime, timedelta

from django.conf import settings
from django.db import connection, transaction
from django.utils import timezone
from pydantic import TypeAdapter

from retinue.core.database import release_connection
from retinue.core.errors import Conflict, NotFound, Refusal
from retinue.core.github_address import Address, read_address, read_ref
from skills import limits
from skills.models import Scan
from skills.scanning import Findings, against_catalog, find_skills
from teams.access import Actor, Permission, lock_as

logger = logging.getLogger(__name__)

RUNNING_PER_TEAM = 4
KEPT_PER_TEAM = 20

_FINDINGS = TypeAdapter(Findings)


@transaction.atomic
def scan_start(*, actor: Actor, repository: str, ref: str = "") -> Scan:
    lock_as(actor, Permission.EDIT_CATALOG)
    address = read_address(repository, github_url=settings.RETINUE_GITHUB_URL)
    scans = Scan.objects.of(actor.team_id)
    if scans.filter(error="", result="", created_at__gt=_abandoned_before()).count() >= RUNNING_PER_TEAM:
        raise Conflict("scan_limit", f"Your team has {RUNNING_PER_TEAM} scans running. Wait for one to end.")
    scan = scans.create(team=actor.team, repository=address.repository, ref=read_ref(ref), progress="Asking GitHub")
    scans.filter(pk__in=list(scans.order_by("-created_at").values_list("pk", flat=True)[KEPT_PER_TEAM:])).delete()
    transaction.on_commit(threading.Thread(target=_run, args=(scan, address), name="scan", daemon=True).start)
    return scan


def scan_get(*, actor: Actor, scan_id: str) -> Scan:
    actor.require(Permission.EDIT_CATALOG)
    scan = Scan.objects.of(actor.team_id).filter(pk=scan_id).first()
    if scan is None:
        raise NotFound
    if not scan.result and not scan.error and scan.created_at < _abandoned_before():
        scan.error = "The server restarted during the scan. Scan again."
    return scan


def findings_of(scan: Scan) -> Findings:
    """What a finished scan found, against the catalog as it is now."""
    if not scan.result:
        raise NotFound
    return against_catalog(scan.team_id, _FINDINGS.validate_json(scan.result))


def _run(scan: Scan, address: Address) -> None:
    row = Scan.objects.of(scan.team_id).filter(pk=scan.pk)

    def report(progress: str) -> None:
        row.update(progress=progress)
        release_connection()

    try:
        row.update(result=_FINDINGS.dump_json(find_skills(scan.team_id, address, scan.ref, report=report)).decode())
    except Refusal as refusal:
        row.update(error=refusal.detail)
    except Exception:
        logger.exception("The scan of %s failed.", scan.repository)
        row.update(error="The scan failed unexpectedly. The server's log has the cause.")
    finally:
        connection.close()


def _abandoned_before() -> datetime:
    return timezone.now() - timedelta(seconds=limits.REPOSITORY_SECONDS + 30)
