"""One month of a team's usage, summed by day, model, person and subagent. Days are UTC."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import TypeVar

from django.db.models import Count, Q, QuerySet, Sum
from django.db.models.functions import TruncDate
from django.utils import timezone

from agents.usage.budgets import next_month
from agents.usage.models import UsageRecord
from retinue.core.errors import Invalid
from teams.access import Actor, Permission

K = TypeVar("K")

NO_PERSON = "API keys"
ROOT_AGENT = "Root agent"


@dataclass(frozen=True)
class Totals:
    calls: int = 0
    input_tokens: int = 0  # cached ones included
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    output_tokens: int = 0
    known_cost: Decimal = Decimal(0)
    unpriced_calls: int = 0
    estimated_calls: int = 0

    def __add__(self, other: "Totals") -> "Totals":
        return Totals(*(mine + theirs for mine, theirs in zip(vars(self).values(), vars(other).values(), strict=True)))

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    @property
    def cost(self) -> Decimal | None:
        """None if no call has a price. If only some have none, this is the least that was spent."""
        return None if 0 < self.calls == self.unpriced_calls else self.known_cost


@dataclass(frozen=True)
class Line:
    day: date
    model: str
    account: str
    person: str
    subagent: str
    totals: Totals


def month_of(text: str) -> date:
    """The first day of a month written as 2027-01. With no text, or a month to come, that of the current one."""
    today = timezone.now().date()
    try:
        month = date.fromisoformat(f"{text.strip() or f'{today:%Y-%m}'}-01")
    except ValueError:
        raise Invalid(f"Write the month like {today:%Y-%m}.", attr="month") from None
    return min(max(month, date(2000, 1, 1)), today.replace(day=1))


def month_span(month: date) -> tuple[datetime, datetime]:
    start = datetime(month.year, month.month, 1, tzinfo=UTC)
    return start, next_month(start)


def records_in(team_id: int, month: date) -> QuerySet[UsageRecord]:
    """Without the calls that are under way."""
    start, end = month_span(month)
    records = UsageRecord.objects.of(team_id).filter(created_at__gte=start, created_at__lt=end)
    return records.exclude(held_until__gt=timezone.now())


def usage_lines(*, actor: Actor, month: date) -> list[Line]:
    actor.require(Permission.VIEW_AGENT)
    groups = (
        records_in(actor.team_id, month)
        .annotate(day=TruncDate("created_at"))
        .values_list("day", "model", "account", "user__email", "subagent")
        .annotate(
            Count("pk"),
            Sum("input_tokens"),
            Sum("cache_read_tokens"),
            Sum("cache_write_tokens"),
            Sum("output_tokens"),
            known_cost=Sum("cost", default=Decimal(0)),
            unpriced_calls=Count("pk", filter=Q(cost=None)),
            estimated_calls=Count("pk", filter=Q(estimated=True)),
        )
        .order_by("day", "model", "user__email", "subagent")
    )
    return [
        Line(day, model, account, email or NO_PERSON, subagent or ROOT_AGENT, Totals(*sums))
        for day, model, account, email, subagent, *sums in groups
    ]


def summed(lines: Iterable[Line], by: Callable[[Line], K]) -> dict[K, Totals]:
    sums: dict[K, Totals] = defaultdict(Totals)
    for line in lines:
        sums[by(line)] += line.totals
    return dict(sums)
