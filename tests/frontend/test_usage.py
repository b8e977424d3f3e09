import csv
import io
from datetime import UTC, datetime
from decimal import Decimal

import pytest
from django.urls import reverse

from agents.models import UsageRecord
from agents.usage.tallies import fold_all


def record(team, *, day=3, model="openai/a", cost="1.25", **fields):
    counts = {"input_tokens": 1000, "output_tokens": 100, "cache_read_tokens": 600, "cache_write_tokens": 0}
    created_at = datetime(2026, 2, day, 23, 59, tzinfo=UTC)
    cost = cost and Decimal(cost)
    UsageRecord(team=team, created_at=created_at, model=model, account="team", cost=cost, **counts, **fields).save()


@pytest.fixture
def view(team, client_as):
    client = client_as("member")
    return lambda name="usage", **query: client.get(reverse(name, args=[team.slug]), {"month": "2026-02", **query})


def test_usage_is_summed_by_day_model_person_and_subagent(team, other_team, person, view):
    record(team, user=person("owner"))
    record(team, user=person("owner"), subagent="scout", day=28)
    record(team, model="ollama/b", cost=None)
    record(other_team)
    page = view(by="cost").context

    sums = {title: {share.label: share.totals.cost for share in shares} for title, shares in page["breakdowns"].items()}
    assert sums == {
        "Model": {"openai/a": Decimal("2.5"), "ollama/b": None},
        "Person": {"owner@example.com": Decimal("2.5"), "API keys": None},
        "Subagent": {"Root agent": Decimal("1.25"), "scout": Decimal("1.25")},
    }
    assert [column.day.day for column in page["chart"].columns if column.blocks] == [3, 28]


def test_reports_are_the_same_however_the_records_are_folded(team, other_team, person, view, monkeypatch):
    def reports():
        return view("usage-export").text, view().context["savings"]

    for fields in [{"user": person("owner")}, {"day": 28, "cache_saving": Decimal("0.5")}, {"cost": None}, {}] * 3:
        record(team, instead_of="openai/gpt-5", **fields)
        record(other_team, **fields)
    unfolded = reports()
    monkeypatch.setattr("agents.usage.tallies.BATCH", 5)
    fold_all()
    assert reports() == unfolded

    record(team)
    partly_folded = reports()
    fold_all()
    assert reports() == partly_folded != unfolded
    assert view().context["total"].calls == 13


def test_an_unknown_cost_never_reads_as_zero(team, view):
    record(team, cost=None)
    page = view().text

    assert "unknown" in page
    assert "$0.00" not in page


def test_many_models_share_the_last_colour_and_cost_no_more_queries(team, view, django_assert_max_num_queries):
    for number in range(20):
        record(team, model=f"openai/{number}")
    view()
    with django_assert_max_num_queries(15):
        chart = view().context["chart"]

    assert chart.series[-1] == "Other models"
    assert sum(block.height for block in chart.columns[2].blocks) == pytest.approx(float(100 * 25 / chart.top))


def test_the_export_is_safe_in_a_spreadsheet(team, view):
    record(team, subagent='=1+1,"x"\nŽ', cost="0.000000125")
    record(team, subagent="\t@SUM(A1)", day=4, cost=None)
    rows = list(csv.DictReader(io.StringIO(view("usage-export").content.decode("utf-8-sig"), newline="")))

    assert [(row["day"], row["subagent"], row["cost_usd"], row["cache_read_tokens"]) for row in rows] == [
        ("2026-02-03", '\'=1+1,"x"\nŽ', "0.000000125", "600"),
        ("2026-02-04", "'\t@SUM(A1)", "unknown", "600"),
    ]


@pytest.mark.parametrize(("month", "status"), [("0001-01", 200), ("9999-12", 200), ("2026-13", 400), ("May", 400)])
def test_any_month_gives_a_page_or_a_reason(view, month, status):
    assert view(month=month).status_code == status
