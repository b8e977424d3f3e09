"""Prometheus metrics at /metrics. Imported only with RETINUE_METRICS_TOKEN.

Figures of sessions come from the database, so workers need no port. The queries are unscoped because they add up
every team, and each reads an index.
"""

import time
from collections.abc import Callable, Iterator
from datetime import timedelta

from django.conf import settings
from django.db.models import Count, Min, Sum
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.crypto import constant_time_compare
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from agents.usage.models import UsageRecord
from runners.sessions.models import Session
from runners.sessions.states import Status
from runners.worker.models import Runner, silent_before
from teams.models import Team

RECENT = timedelta(minutes=5)


class MetricsMiddleware:
    """Comes before the checks of host and scheme, since Prometheus scrapes each server by its own address."""

    def __init__(self, next_step: Callable[[HttpRequest], HttpResponse]) -> None:
        self._next_step = next_step
        self._registry = CollectorRegistry()
        self._registry.register(_Installation())
        ProcessCollector(registry=self._registry)
        self._requests = Histogram(
            "retinue_http_request_seconds",
            "Time until this web server's reply begins.",
            ["route", "status"],
            buckets=(0.01, 0.025, 0.1, 0.25, 1, 5),
            registry=self._registry,
        )

    def __call__(self, request: HttpRequest) -> HttpResponse:
        if request.path == "/metrics":
            return self._scrape(request)
        began = time.monotonic()
        response = self._next_step(request)
        route = request.resolver_match.url_name if request.resolver_match else "other"
        self._requests.labels(route, response.status_code).observe(time.monotonic() - began)
        return response

    def _scrape(self, request: HttpRequest) -> HttpResponse:
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not constant_time_compare(token.strip(), settings.RETINUE_METRICS_TOKEN):
            advice = "Send RETINUE_METRICS_TOKEN as `Authorization: Bearer TOKEN`.\n"
            return HttpResponse(advice, "text/plain", status=401, headers={"WWW-Authenticate": "Bearer"})
        return HttpResponse(generate_latest(self._registry), CONTENT_TYPE_PLAIN_0_0_4)


class _Installation(Collector):
    def collect(self) -> Iterator[Metric]:
        now = timezone.now()
        counts = dict(Session.unscoped.values_list("status").annotate(count=Count("*")))
        sessions = GaugeMetricFamily("retinue_sessions", "Sessions, children included.", labels=["status"])
        for status in Status.values:
            sessions.add_metric([status], counts.get(status, 0))
        yield sessions

        # Not `queued_at`, which is a place in the queue and is kept through a session's waits.
        oldest = Session.unscoped.filter(status=Status.QUEUED).aggregate(at=Min("updated_at"))["at"] or now
        waited = max((now - oldest).total_seconds(), 0)
        yield GaugeMetricFamily("retinue_queue_wait_seconds", "The longest that a queued session has waited.", waited)

        alive = Runner.objects.filter(seen_at__gte=silent_before()).count()
        yield GaugeMetricFamily("retinue_workers", "Workers that are alive.", alive)

        # Naming the teams lets the query use the index on team and time.
        recent = UsageRecord.unscoped.filter(team__in=Team.objects.all(), created_at__gte=now - RECENT)
        used = recent.aggregate(calls=Count("*"), input=Sum("input_tokens"), output=Sum("output_tokens"))
        yield GaugeMetricFamily("retinue_recent_model_calls", "Model calls in the last five minutes.", used["calls"])
        tokens = GaugeMetricFamily("retinue_recent_tokens", "Tokens in the last five minutes.", labels=["kind"])
        for kind in ("input", "output"):
            tokens.add_metric([kind], used[kind] or 0)
        yield tokens
