import logging
import time
from typing import TYPE_CHECKING

from django.conf import settings
from django.core.cache import cache
from redis import RedisError
from rest_framework.request import Request
from rest_framework.throttling import BaseThrottle

from teams.models import ApiKey, PersonalToken

if TYPE_CHECKING:
    from rest_framework.views import APIView

logger = logging.getLogger(__name__)

_WINDOW_SECONDS = 60


class KeyRateThrottle(BaseThrottle):
    """One counter per key and minute. DRF's own throttles rewrite a list of every recent request each time."""

    def allow_request(self, request: Request, view: APIView) -> bool:
        if not isinstance(request.auth, ApiKey | PersonalToken):
            return True
        # A person's tokens share one counter, since anyone can make more of them.
        caller = request.auth.membership_id if isinstance(request.auth, PersonalToken) else request.auth.pk
        return within_rate(f"key-rate:{caller}", settings.RETINUE_KEY_RATE)

    def wait(self) -> float:
        return _WINDOW_SECONDS - time.time() % _WINDOW_SECONDS


def within_rate(name: str, limit: int) -> bool:
    """Count one use, and say whether this clock minute has had no more than `limit`."""
    try:
        return _count(f"{name}:{time.time() // _WINDOW_SECONDS:.0f}") <= limit
    except RedisError as error:
        # The database holds the truth, so the API goes on while Redis restarts.
        logger.warning("A request was not counted against its limit: %s", error)
        return True


def _count(counter: str) -> int:
    try:
        return cache.incr(counter)
    except ValueError:
        return 1 if cache.add(counter, 1, timeout=2 * _WINDOW_SECONDS) else cache.incr(counter)
