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
