from collections.abc import Callable

from django.db import DatabaseError, connection
from django.http import HttpRequest, HttpResponse, JsonResponse


def health_middleware(next_step: Callable[[HttpRequest], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    """Answer /healthz first of all: probes use plain HTTP, and host names that the dashboard would refuse."""
    return lambda request: _health() if request.path == "/healthz" else next_step(request)


def _health() -> HttpResponse:
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1")
    except DatabaseError:
        return JsonResponse({"status": "The database cannot be reached."}, status=503)
    return JsonResponse({"status": "ok"})
