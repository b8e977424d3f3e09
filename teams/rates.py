"""Limits on how often something may be done, counted in the cache."""

import logging
import time

from django.core.cache import cache

from retinue.core.outages import REDIS_ERRORS

logger = logging.getLogger(__name__)

_WINDOW_SECONDS = 60


def within_rate(name: str, limit: int) -> bool:
    """Count one use, and say whether this clock minute has had no more than `limit`."""
    try:
        return _count(f"{name}:{time.time() // _WINDOW_SECONDS:.0f}") <= limit
    except REDIS_ERRORS as error:
        # The database holds the truth, so the API goes on while Redis restarts.
        logger.warning("A request was not counted against its limit: %s", error)
        return True


def seconds_until_reset() -> float:
    return _WINDOW_SECONDS - time.time() % _WINDOW_SECONDS


def _count(counter: str) -> int:
    try:
        return cache.incr(counter)
    except ValueError:
        return 1 if cache.add(counter, 1, timeout=2 * _WINDOW_SECONDS) else cache.incr(counter)
