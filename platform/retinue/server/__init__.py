# Importing the Celery app here makes it the one that `shared_task` uses in every Django process.
from retinue.server.celery import app as celery_app

__all__ = ["celery_app"]
