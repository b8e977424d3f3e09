from typing import TYPE_CHECKING

from django.conf import settings
from rest_framework.request import Request
from rest_framework.throttling import BaseThrottle

from teams.models import ApiKey, PersonalToken
from teams.rates import seconds_until_reset, within_rate

if TYPE_CHECKING:
    from rest_framework.views import APIView


class KeyRateThrottle(BaseThrottle):
    """One counter per key and minute. DRF's own throttles rewrite a list of every recent request each time."""

    def allow_request(self, request: Request, view: APIView) -> bool:
        if not isinstance(request.auth, ApiKey | PersonalToken):
            return True
        # A person's tokens share one counter, since anyone can make more of them.
        caller = request.auth.membership_id if isinstance(request.auth, PersonalToken) else request.auth.pk
        return within_rate(f"key-rate:{caller}", settings.RETINUE_KEY_RATE)

    def wait(self) -> float:
        return seconds_until_reset()
