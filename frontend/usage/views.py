import csv
from datetime import timedelta

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone

from agents.providers.setup import setup_for
from agents.usage.reports import Totals, month_of, usage_lines
from agents.usage.savings import savings_of
from agents.usage.services import budgets_set, monthly_budgets
from frontend.usage import charts
from frontend.usage.forms import BudgetForm, plain
from frontend.views import refusals_on, team_view
from teams.access import Actor, Permission

_COUNTS = ("calls", "input_tokens", "cache_read_tokens", "cache_write_tokens", "output_tokens")


@team_view(Permission.VIEW_AGENT)
def usage(request: HttpRequest, actor: Actor) -> HttpResponse:
    limits = setup_for(actor.team_id).preferences
    initial = {
        "month_dollars": plain(limits.month_dollars),
        "month_tokens": limits.month_tokens,
        "tree_dollars": plain(limits.tree_dollars),
        "tree_tokens": limits.tree_tokens,
    }
    form = BudgetForm(request.POST if request.method == "POST" else None, initial=initial)
    if form.is_bound:
        actor.require(Permission.CONFIGURE_AGENT)
    if form.is_valid():
        with refusals_on(form):
            budgets_set(actor=actor, **form.cleaned_data)
            messages.success(request, "The budgets are saved, and apply from the next model call.")
            return redirect("usage", actor.team.slug)

    month = month_of(request.GET.get("month", ""))
    lines = usage_lines(actor=actor, month=month)
    total = Totals.of(line.totals for line in lines)
    by = request.GET.get("by", "")
    if by not in charts.MEASURES:
        by = "cost" if total.known_cost and not total.unpriced_calls else "tokens"
    measure = charts.MEASURES[by]
    chart = charts.day_chart(lines, month, measure)
    later = (month + timedelta(days=31)).replace(day=1)
    savings = savings_of(actor=actor, month=month)
    context = {
        "month": month,
        "earlier": month - timedelta(days=1),
        "later": later if later <= timezone.now().date() else None,
        "total": total,
        "by": by,
        "chart": chart,
        "ticks": [tick if by == "cost" else int(tick) for tick in (chart.top, chart.top / 2, chart.top * 0)],
        "breakdowns": {
            "Model": charts.shares(lines, lambda line: line.model, measure),
            "Person": charts.shares(lines, lambda line: line.person, measure),
            "Subagent": charts.shares(lines, lambda line: line.subagent, measure),
        },
        "savings": {"Measured": savings.measured, "Estimated": savings.estimated},
        "budgets": monthly_budgets(actor=actor),
        "limits": limits,
        "form": form,
    }
    return render(request, "usage/page.html", context)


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
