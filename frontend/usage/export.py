"""A month's usage as CSV."""

import csv

from django.http import HttpRequest, HttpResponse

from agents.usage.reports import month_of, usage_lines
from frontend.usage.forms import plain
from frontend.views import team_view
from teams.access import Actor, Permission

_COUNTS = ("calls", "input_tokens", "cache_read_tokens", "cache_write_tokens", "output_tokens")


@team_view(Permission.VIEW_AGENT)
def export(request: HttpRequest, actor: Actor) -> HttpResponse:
    month = month_of(request.GET.get("month", ""))
    disposition = f'attachment; filename="usage-{actor.team.slug}-{month:%Y-%m}.csv"'
    # The byte-order mark tells Excel that this is UTF-8.
    response = HttpResponse("\ufeff", "text/csv; charset=utf-8", headers={"Content-Disposition": disposition})
    writer = csv.writer(response, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(
        ["day", "model", "account", "person", "subagent", *_COUNTS, "cost_usd", "unpriced_calls", "estimated_calls"]
    )
    for line in usage_lines(actor=actor, month=month):
        totals = line.totals
        labels = map(_as_text, (line.model, line.account, line.person, line.subagent))
        counts = (getattr(totals, name) for name in _COUNTS)
        cost = "unknown" if totals.cost is None else plain(totals.cost)
        writer.writerow([line.day.isoformat(), *labels, *counts, cost, totals.unpriced_calls, totals.estimated_calls])
    return response


def _as_text(label: str) -> str:
    """A spreadsheet would run a cell that begins like a formula."""
    return label if label[:1].isalnum() else f"'{label}"
