from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock


def has_pending_migrations() -> bool:
    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


def migrate() -> None:
    # `retinue team create` may be started together with the first `retinue up`.
    with FileLock(settings.RETINUE_DATA_DIR / "migrate.lock"):
        if has_pending_migrations():
            call_command("migrate", interactive=False, verbosity=0)
