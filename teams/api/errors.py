from typing import Any

from django.conf import settings
from django.core.exceptions import RequestDataTooBig, TooManyFieldsSent
from drf_standardized_errors import handler
from rest_framework import exceptions
from rest_framework.response import Response

from retinue.core.errors import Invalid, Refusal
from retinue.core.outages import RETRY_SECONDS, outage_behind


class _Refused(exceptions.APIException):
    def __init__(self, status: int, code: str, detail: str) -> None:
        super().__init__(detail, code)
        self.status_code = status


class _Unavailable(exceptions.APIException):
    status_code = 503
    default_code = "unavailable"
    wait = RETRY_SECONDS


class ExceptionHandler(handler.ExceptionHandler):
    """Gives services' refusals, and Django's own limits, the API's one error shape."""

    def convert_known_exceptions(self, exc: Exception) -> Exception:
        if isinstance(exc, Invalid):
            return exceptions.ValidationError(exc.detail, exc.code)
        if isinstance(exc, Refusal):
            return _Refused(exc.status, exc.code, exc.detail)
        if isinstance(exc, RequestDataTooBig):
            limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
            return _Refused(413, "too_large", f"The request's body is over the limit of {limit:,} bytes.")
        if isinstance(exc, TooManyFieldsSent):
            return exceptions.ParseError("The address has too many query parameters.")
        if outage := outage_behind(exc):
            return _Unavailable(outage)
        return super().convert_known_exceptions(exc)

    def format_exception(self, exc: exceptions.APIException) -> dict[str, Any]:
        body = super().format_exception(exc)
        if isinstance(self.exc, Refusal):
            body["errors"][0]["attr"] = self.exc.attr
        return body

    def report_exception(self, exc: exceptions.APIException, response: Response) -> None:
        # An upstream host that fails is a 502, but no fault of ours.
        if not isinstance(self.exc, Refusal):
            super().report_exception(exc, response)
