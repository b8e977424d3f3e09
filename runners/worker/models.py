from datetime import datetime, timedelta

from django.conf import settings
from django.db import models
from django.utils import timezone

from retinue.core.ids import ID_LENGTH


class Runner(models.Model):
    """The heartbeat of one worker process. Runners serve every team."""

    id = models.CharField(primary_key=True, max_length=ID_LENGTH)
    seen_at = models.DateTimeField()
    # What it cannot do, such as "sandbox", each with the fix.
    lacking = models.JSONField(default=dict)


def silent_before() -> datetime:
    """A runner last seen before this moment counts as gone."""
    return timezone.now() - timedelta(seconds=settings.RETINUE_LEASE_SECONDS)
