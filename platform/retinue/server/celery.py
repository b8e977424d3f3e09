from typing import Any

from celery import Celery, signals
from django.conf import settings
from django.db import close_old_connections

# Without Celery's own Django support, which also closes the cache's connections after every task.
app = Celery("retinue", fixups=[])
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks(lambda: settings.INSTALLED_APPS)
app.set_default()


@signals.task_postrun.connect
def give_back_connection(**_: Any) -> None:
    close_old_connections()
