from collections.abc import Callable

from django.db import DatabaseError, connection
from django.http import HttpRequest, HttpResponse, JsonResponse

from retinue.server import checks
from runners.worker.models import Runner, silent_before


def health_middleware(next_step: Callable[[HttpRequest], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    """Answer probes first of all: they use plain HTTP, and host names that the dashboard would refuse."""
    probes = {"/healthz": _touch_database, "/readyz": _find_unready}
    return lambda request: _answer(probes[request.path]) if request.path in probes else next_step(request)


def _answer(probe: Callable[[], str | None]) -> HttpResponse:
    try:
        problem = probe()
    except DatabaseError:
        problem = "The database cannot be reached."
    return JsonResponse({"status": problem or "ok"}, status=503 if problem else 200)


def _touch_database() -> None:
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1")


def _find_unready() -> str | None:
    """Why a session that was started now would not run. Anyone may ask, so the answer names no address."""
    if problem := checks.database_current():
        return problem
    if not Runner.objects.filter(seen_at__gte=silent_before()).exists():
        return "No worker is running."
    return "Redis cannot be reached." if checks.broker_reachable() else None
