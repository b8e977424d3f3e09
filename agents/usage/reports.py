"""One month of a team's usage, summed by day, model, person and subagent. Days are UTC."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from datetime import UTC, date, datetime
from decimal import Decimal
from operator import attrgetter
from typing import Any

from django.utils import timezone

from agents.usage.budgets import next_month
from agents.usage.days import days_between
from retinue.core.errors import Invalid
from teams.access import Actor, Permission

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

    @classmethod
    def of(cls, parts: Iterable[Any]) -> Totals:
        """The sum of other totals, or of rows with the same fields."""
        sums: list[Any] = [sum(column) for column in zip(*map(_counts_of, parts), strict=True)]
        return cls(*sums)

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    @property
    def cost(self) -> Decimal | None:
        """None if no call has a price. If only some have none, this is the least that was spent."""
        return None if 0 < self.calls == self.unpriced_calls else self.known_cost


_counts_of = attrgetter(*(field.name for field in fields(Totals)))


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


def days_in(team_id: int, month: date) -> list[Any]:
    start, end = month_span(month)
    return days_between(team_id, start.date(), end.date())


def usage_lines(*, actor: Actor, month: date) -> list[Line]:
    actor.require(Permission.VIEW_AGENT)
    groups = defaultdict(list)
    for row in days_in(actor.team_id, month):
        groups[row.day, row.model, row.user__email or "", row.subagent, row.account].append(row)
    return [
        Line(day, model, account, email or NO_PERSON, subagent or ROOT_AGENT, Totals.of(rows))
        for (day, model, email, subagent, account), rows in sorted(groups.items())
    ]


def summed[K](lines: Iterable[Line], by: Callable[[Line], K]) -> dict[K, Totals]:
    groups = defaultdict(list)
    for line in lines:
        groups[by(line)].append(line.totals)
    return {key: Totals.of(parts) for key, parts in groups.items()}
