from celery import shared_task

from runners.sessions.scheduling import RUN_NEXT
from runners.worker.runner import LocalRunner


@shared_task(name=RUN_NEXT)
def run_next_session() -> None:
    LocalRunner.current.run_next()
