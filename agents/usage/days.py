"""Usage summed by day, so that a month's report reads a few rows however many calls were made. Days are UTC."""

from datetime import date
from decimal import Decimal
from typing import Any

from django.db.models import Count, F, Q, QuerySet, Sum
from django.db.models.functions import TruncDate
from django.utils import timezone

from agents.usage.models import UsageDay, UsageRecord

_LABELS = ("day", "model", "account", "user_id", "subagent", "instead_of", "by_root")
_SUMS = {
    "calls": Count("pk"),
    "input_tokens": Sum("input_tokens"),
    "cache_read_tokens": Sum("cache_read_tokens"),
    "cache_write_tokens": Sum("cache_write_tokens"),
    "output_tokens": Sum("output_tokens"),
    "known_cost": Sum("cost", default=Decimal(0)),
    "unpriced_calls": Count("pk", filter=Q(cost=None)),
    "estimated_calls": Count("pk", filter=Q(estimated=True)),
    "known_cache_saving": Sum("cache_saving", default=Decimal(0)),
    "unpriced_cache_reads": Count("pk", filter=Q(cache_saving=None, cache_read_tokens__gt=0)),
    "cache_priced_calls": Count("cache_saving"),
}


def days_between(team_id: int, first: date, end: date) -> list[Any]:
    """Rows with UsageDay's fields and `user__email`, without the calls that are under way. Labels can repeat."""
    labels, span = (*_LABELS, "user__email"), Q(day__gte=first, day__lt=end)
    tallied = UsageDay.objects.of(team_id).filter(span).values_list(*labels, *_SUMS, named=True)
    newer = UsageRecord.objects.of(team_id).filter(tallied=False).exclude(held_until__gt=timezone.now())
    # One statement, so that a fold cannot move records between the two.
    return list(tallied.union(_summed(newer, labels).filter(span), all=True))


def days_add(team_id: int, records: QuerySet[UsageRecord]) -> None:
    """Call with the team locked, in the transaction that marks the records as tallied."""
    added = [dict(zip((*_LABELS, *_SUMS), row, strict=True)) for row in _summed(records, _LABELS)]
    stored = UsageDay.objects.of(team_id).filter(day__in={row["day"] for row in added})
    days = {tuple(getattr(day, name) for name in _LABELS): day for day in stored}
    for row in added:
        if day := days.get(tuple(row[name] for name in _LABELS)):
            vars(day).update({name: getattr(day, name) + row[name] for name in _SUMS})
        (day or UsageDay(team_id=team_id, **row)).save()


def _summed(records: QuerySet[UsageRecord], labels: tuple[str, ...]) -> QuerySet[Any, Any]:
    labelled = records.annotate(day=TruncDate("created_at"), by_root=Q(session_id=F("root_id")))
    return labelled.values_list(*labels).annotate(**{f"all_{name}": total for name, total in _SUMS.items()})
