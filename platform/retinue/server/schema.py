from functools import cache

from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from filelock import FileLock

from retinue.core.errors import Invalid
from retinue.server.backups import backup_write

BACKUPS_KEPT = 3
BEHIND = "The database is behind this version of Retinue. Run `retinue migrate`."
NEWER = (
    "The database was written by a newer version of Retinue, and this one could damage it. "
    "Install that version again, or restore the backup from before the upgrade."
)


def applied(database: BaseDatabaseWrapper) -> set[tuple[str, str]]:
    return set(MigrationRecorder(database).applied_migrations())


def find_problem() -> str | None:
    done = applied(connection)
    return NEWER if done - _known() else BEHIND if _known() - done else None


def migrate() -> None:
    """Bring an older database up to this version, and leave a newer one alone."""
    # `retinue team create` may be started together with the first `retinue up`.
    with FileLock(settings.RETINUE_DATA_DIR / "migrate.lock"):
        if find_problem() == BEHIND:
            if settings.RETINUE_EMBEDDED and (done := applied(connection)):
                _back_up(step=len(done))
            call_command("migrate", interactive=False, verbosity=0)


@cache
def _known() -> frozenset[tuple[str, str]]:
    migrations = MigrationLoader(None).disk_migrations
    return frozenset(migrations).union(*(migration.replaces for migration in migrations.values()))


def _back_up(*, step: int) -> None:
    folder = settings.RETINUE_DATA_DIR / "backups"
    folder.mkdir(exist_ok=True)
    try:
        # Named by step, not time, so that a server which keeps restarting never pushes out the last good one.
        backup_write(data_dir=settings.RETINUE_DATA_DIR, archive=folder / f"before-upgrade-{step:04}.tar.gz")
    except Invalid as failure:
        raise Invalid(f"The database was not upgraded, because its backup failed. {failure}") from None
    for old in sorted(folder.glob("before-upgrade-*.tar.gz"), key=lambda path: path.stat().st_mtime)[:-BACKUPS_KEPT]:
        old.unlink()
