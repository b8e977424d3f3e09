"""Budgets are reserved before each call, under the team's lock, so calls made at once cannot overshoot together."""

import random
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from decimal import Decimal

from django.db import transaction
from django.utils import timezone

from agents.llm.messages import Usage
from agents.providers.catalog import Price
from agents.providers.models import TeamPreferences
from agents.providers.prices import MILLION, highest_cost
from agents.usage import tallies
from agents.usage.models import UsageRecord
from agents.usage.tallies import Amount
from teams.access import lock_team

# A worker renews its holds while their calls last. Those of a killed worker lapse, and leave their estimate as spent.
HOLD = timedelta(seconds=60)
GRANT = "The team's monthly grant on the platform's providers"

_held_here: set[int] = set()


class BudgetSpent(Exception):
    """The message is fit to show. `retry_at` is when the call may fit even though nobody raises the budget."""

    def __init__(self, message: str, *, retry_at: datetime | None = None, only_held: bool = False) -> None:
        super().__init__(message)
        # Enough is unspent, but other calls hold it for the moment.
        self.only_held = only_held
        self.retry_at = retry_at


@dataclass(frozen=True)
class Budget:
    scope: str
    name: str
    dollars: Decimal | None
    tokens: int | None
    renews_at: datetime | None
    by_operator: bool = False

    def output_room(self, used: Amount, input_tokens: int, price: Price | None) -> float:
        """How many tokens of output still fit after the input."""
        room = float("inf") if self.tokens is None else self.tokens - used.tokens - input_tokens
        if self.dollars is None or price is None:
            return room
        left = self.dollars - used.cost - highest_cost(input_tokens, 0, price)
        if price.output:
            return min(room, int(left * MILLION // price.output))
        return room if left >= 0 else 0

    def spent(self) -> BudgetSpent:
        # No figures: team keys read this too, and limits are not theirs to know.
        fix = "The operator can raise it." if self.by_operator else "An admin can raise it on the Usage page."
        return BudgetSpent(f"{self.name} has too little left for the next call. {fix}", retry_at=self.renews_at)


def next_month(at: datetime) -> datetime:
    at = at.astimezone(UTC)
    return datetime(at.year + at.month // 12, at.month % 12 + 1, 1, tzinfo=UTC)


def budgets_for(limits: TeamPreferences, *, root_id: str, on_platform: bool, at: datetime) -> list[Budget]:
    """The budgets that are set and that a call falls under. One made outside any session has no `root_id`."""
    renewal = next_month(at)
    tree = Budget(tallies.tree_scope(root_id), "This session's budget", limits.tree_dollars, limits.tree_tokens, None)
    month = Budget(
        tallies.month_scope(at), "The team's monthly budget", limits.month_dollars, limits.month_tokens, renewal
    )
    grant = Budget(tallies.grant_scope(at), GRANT, limits.grant_dollars, limits.grant_tokens, renewal, by_operator=True)
    candidates = ((tree, bool(root_id)), (month, True), (grant, on_platform))
    return [budget for budget, applies in candidates if applies and (budget.dollars, budget.tokens) != (None, None)]


def reserve(
    record: UsageRecord, budgets: list[Budget], *, input_tokens: int, least: int, most: int, price: Price | None
) -> int:
    """Save `record` as a hold, and return the output that it allows: `most`, or down to `least` near a budget's end."""
    with transaction.atomic():
        lock_team(record.team_id)
        standings = tallies.standings(record.team_id, [budget.scope for budget in budgets])
        output = most
        for budget in budgets:
            spent = standings[budget.scope].spent
            output = int(min(output, budget.output_room(spent, input_tokens, price)))
            if output < least:
                raise budget.spent()
        for budget in budgets:
            standing = standings[budget.scope]
            if budget.output_room(standing.spent + standing.held, input_tokens, price) < output:
                soon = timezone.now() + timedelta(seconds=random.uniform(1, 3))
                raise BudgetSpent(
                    f"{budget.name} is reserved by calls that are under way.", retry_at=soon, only_held=True
                )
        record.held_until = timezone.now() + HOLD
        record.held_tokens = input_tokens + output
        record.held_cost = highest_cost(input_tokens, output, price) if price else None
        record.save()
    _held_here.add(record.pk)
    return output


def release(record: UsageRecord, *, keep: bool) -> None:
    """End a hold: store what `record` now says, or forget a call that cost nothing."""
    _held_here.discard(record.pk)
    hold = UsageRecord.objects.of(record.team_id).filter(pk=record.pk, tallied=False)
    counts = (*Usage.model_fields, "cost", "cache_saving", "estimated")
    if not keep:
        hold.delete()
    elif not hold.update(held_until=None, **{name: getattr(record, name) for name in counts}):
        # The hold lapsed while this worker stood still, and its estimate is tallied. Better twice than not at all.
        record.pk = record.held_until = None
        record.save(force_insert=True)


def renew_holds() -> None:
    """Housekeeping, in each worker, for that worker's own calls."""
    if held := list(_held_here):
        # A worker's calls belong to many teams.
        holds = UsageRecord.unscoped.filter(pk__in=held, held_until__isnull=False, tallied=False)
        holds.update(held_until=timezone.now() + HOLD)
