"""What has been spent, and what open calls hold, in the scopes that budgets limit."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal

from django.db import transaction
from django.utils import timezone

from agents.usage.days import days_add
from agents.usage.models import Tally, UsageRecord
from teams.access import lock_team

BATCH = 500
# A check that finds more settled records than this folds them, so that the next one reads few.
FOLD_AFTER = 25


@dataclass(frozen=True)
class Amount:
    tokens: int = 0
    cost: Decimal = Decimal(0)

    def __add__(self, other: Amount) -> Amount:
        return Amount(self.tokens + other.tokens, self.cost + other.cost)


@dataclass
class Standing:
    spent: Amount = Amount()
    held: Amount = Amount()


def month_scope(at: datetime) -> str:
    return f"month:{at.astimezone(UTC):%Y-%m}"


def grant_scope(at: datetime) -> str:
    return f"grant:{at.astimezone(UTC):%Y-%m}"


def tree_scope(root_id: str) -> str:
    return f"tree:{root_id}"


def standings(team_id: int, scopes: Collection[str]) -> dict[str, Standing]:
    """Call with the team locked, which keeps a fold from moving records between the two reads."""
    now = timezone.now()
    found: dict[str, Standing] = defaultdict(Standing)
    for tally in Tally.objects.of(team_id).filter(scope__in=scopes):
        found[tally.scope].spent = Amount(tally.tokens, tally.cost)
    settled = 0
    for record in UsageRecord.objects.of(team_id).filter(tallied=False):
        is_open = record.held_until is not None and record.held_until > now
        settled += not is_open
        for scope in _scopes(record):
            if is_open:
                found[scope].held += Amount(record.held_tokens, record.held_cost or Decimal(0))
            else:
                found[scope].spent += _amount(record)
    if settled > FOLD_AFTER:
        _fold(team_id)
    return {scope: found[scope] for scope in scopes}


def spent(team_ids: list[int], scope: str) -> dict[int, Amount]:
    """For display. It takes no lock, so a fold at the same moment can hide a few calls."""
    found: dict[int, Amount] = defaultdict(Amount)
    # The operator sees many teams' grants at once.
    for tally in Tally.unscoped.filter(team_id__in=team_ids, scope=scope):
        found[tally.team_id] += Amount(tally.tokens, tally.cost)
    for record in UsageRecord.unscoped.filter(team_id__in=team_ids, tallied=False).exclude(
        held_until__gt=timezone.now()
    ):
        if scope in _scopes(record):
            found[record.team_id] += _amount(record)
    return found


def fold_all() -> None:
    """Housekeeping: keeps the untallied records few for teams without a budget too, since they may set one."""
    # Housekeeping serves every team.
    waiting = UsageRecord.unscoped.filter(tallied=False).values_list("team_id", flat=True).distinct()
    for team_id in list(waiting):
        folded = BATCH
        while folded == BATCH:
            with transaction.atomic():
                lock_team(team_id)
                folded = _fold(team_id)


def _fold(team_id: int) -> int:
    records = UsageRecord.objects.of(team_id)
    batch = list(records.filter(tallied=False).exclude(held_until__gt=timezone.now()).select_for_update()[:BATCH])
    sums: dict[str, Amount] = defaultdict(Amount)
    for record in batch:
        for scope in _scopes(record):
            sums[scope] += _amount(record)
    tallies = Tally.objects.of(team_id)
    for tally in tallies.filter(scope__in=list(sums)):
        sums[tally.scope] += Amount(tally.tokens, tally.cost)
    tallies.bulk_create(
        [Tally(team_id=team_id, scope=scope, tokens=total.tokens, cost=total.cost) for scope, total in sums.items()],
        update_conflicts=True,
        unique_fields=["team", "scope"],
        update_fields=["tokens", "cost"],
    )
    folded = records.filter(pk__in=[record.pk for record in batch])
    days_add(team_id, folded)
    return folded.update(tallied=True)


def _scopes(record: UsageRecord) -> list[str]:
    scopes = [month_scope(record.created_at), tree_scope(record.root_id)]
    return [*scopes, grant_scope(record.created_at)] if record.account == "platform" else scopes


def _amount(record: UsageRecord) -> Amount:
    return Amount(record.input_tokens + record.output_tokens, record.cost or Decimal(0))
