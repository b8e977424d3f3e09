"""Setting budgets, and the operator's grants."""

from dataclasses import dataclass
from decimal import Decimal

from django.utils import timezone

from agents.providers.holders import PlatformHolder, TeamHolder
from agents.providers.models import TeamPreferences
from agents.providers.setup import changing_team, setup_for
from agents.signals import budget_raised
from agents.usage import tallies
from agents.usage.budgets import Budget, budgets_for
from agents.usage.tallies import Amount
from retinue.core.errors import Invalid, NotFound
from teams import audit
from teams.access import Actor, Permission
from teams.models import Team, User

MAX_DOLLARS = 10**8
MAX_TOKENS = 10**15

Dollars = Decimal | None
Tokens = int | None


@dataclass(frozen=True)
class Grant:
    team: Team
    granted: bool
    dollars: Dollars
    tokens: Tokens
    spent: Amount


def budgets_set(
    *,
    actor: Actor,
    month_dollars: Dollars = None,
    month_tokens: Tokens = None,
    tree_dollars: Dollars = None,
    tree_tokens: Tokens = None,
) -> None:
    """None means no limit."""
    with TeamHolder(actor).changing() as preferences:
        details = _limit(
            preferences,
            month_dollars=month_dollars,
            month_tokens=month_tokens,
            tree_dollars=tree_dollars,
            tree_tokens=tree_tokens,
        )
        audit.record(actor=actor, action="budget.changed", target=actor.team.name, details=details)


def monthly_budgets(*, actor: Actor) -> list[tuple[Budget, Amount]]:
    """Each budget that renews monthly, and what has been spent of it."""
    actor.require(Permission.VIEW_AGENT)
    setup = setup_for(actor.team_id)
    budgets = budgets_for(setup.preferences, root_id="", on_platform=setup.granted, at=timezone.now())
    return [(budget, tallies.spent([actor.team_id], budget.scope)[actor.team_id]) for budget in budgets]


def grant_set(*, user: User, team_slug: str, granted: bool, dollars: Dollars = None, tokens: Tokens = None) -> None:
    team = grant_get(user=user, team_slug=team_slug).team
    with changing_team(team.pk) as preferences:
        preferences.granted = granted
        details = {"granted": granted, **_limit(preferences, grant_dollars=dollars, grant_tokens=tokens)}
        audit.record(actor=Actor(team=team, user=user), action="grant.changed", target=team.name, details=details)


def grant_get(*, user: User, team_slug: str) -> Grant:
    PlatformHolder(user).require()
    teams = list(Team.objects.filter(slug=team_slug))
    if not teams:
        raise NotFound
    return grants_of(user=user, teams=teams)[0]


def grants_of(*, user: User, teams: list[Team]) -> list[Grant]:
    PlatformHolder(user).require()
    # Grants are the operator's, in every team.
    saved = {row.team_id: row for row in TeamPreferences.unscoped.filter(team__in=teams)}
    spent = tallies.spent([team.pk for team in teams], tallies.grant_scope(timezone.now()))
    grants = []
    for team in teams:
        row = saved.get(team.pk) or TeamPreferences()
        granted = row.is_granted(created_by_operator=team.created_by_operator)
        grants.append(Grant(team, granted, row.grant_dollars, row.grant_tokens, spent[team.pk]))
    return grants


def _limit(preferences: TeamPreferences, **limits: Dollars | Tokens) -> dict[str, str]:
    """Apply the limits, wake the team's paused sessions if one has risen, and describe them for the audit log."""
    raised = False
    for name, limit in limits.items():
        if limit is not None and not 0 <= limit <= (most := MAX_DOLLARS if "dollars" in name else MAX_TOKENS):
            raise Invalid(f"A budget is between 0 and {most:,}.", attr=name.removeprefix("grant_"))
        before = getattr(preferences, name)
        raised |= before is not None and (limit is None or limit > before)
        setattr(preferences, name, limit)
    if raised:
        budget_raised.send(None, team_id=preferences.team_id)
    return {name: "no limit" if limit is None else str(limit) for name, limit in limits.items()}
