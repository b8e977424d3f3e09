"""Reading and changing a team's network and approval rules."""

import re
from functools import partial
from time import monotonic

from django.db import transaction
from django.dispatch import Signal

from agents.rules.hosts import pattern_of
from agents.rules.models import Approvals, Network, TeamRules
from retinue.core.errors import Invalid
from teams import audit
from teams.access import Actor, Permission, lock_as

MAX_HOSTS = 2000
MAX_PATIENCE_MINUTES = 7 * 24 * 60
# How long a change made in another process may go unseen.
FRESH_SECONDS = 0.5

# Sent inside the transaction, under the team's lock, with `actor` and `rules`.
network_changed = Signal()

recently_read: dict[int, tuple[float, TeamRules]] = {}


def rules_stored(team_id: int) -> TeamRules:
    return TeamRules.objects.of(team_id).first() or TeamRules(team_id=team_id)


def rules_in_force(team_id: int) -> TeamRules:
    """For every tool call, so a busy team's sessions share one read. Do not change the result."""
    now = monotonic()
    known = recently_read.get(team_id)
    if known is None or now - known[0] > FRESH_SECONDS:
        recently_read[team_id] = known = (now, rules_stored(team_id))
    return known[1]


@transaction.atomic
def network_set(*, actor: Actor, network: Network) -> None:
    rules = _to_change(actor)
    rules.network = network
    _save(rules, actor, "network.changed", Network(network).label)
    network_changed.send(TeamRules, actor=actor, rules=rules)


@transaction.atomic
def hosts_add(*, actor: Actor, hosts: str) -> None:
    """`hosts` are separated by spaces, commas or lines."""
    rules = _to_change(actor)
    added = {_pattern(typed) for typed in re.split(r"[\s,;]+", hosts) if typed}
    if not added:
        raise Invalid("Name a host, such as example.com.", attr="hosts")
    added -= set(rules.hosts)
    rules.hosts = sorted({*rules.hosts, *added})
    if len(rules.hosts) > MAX_HOSTS:
        raise Invalid(f"A team can list {MAX_HOSTS:,} hosts. Use *.example.com for a whole domain.", attr="hosts")
    if added:
        _save(rules, actor, "network.hosts_added", ", ".join(sorted(added)))
    network_changed.send(TeamRules, actor=actor, rules=rules)


@transaction.atomic
def host_remove(*, actor: Actor, host: str) -> None:
    rules = _to_change(actor)
    if host in rules.hosts:
        rules.hosts.remove(host)
        _save(rules, actor, "network.host_removed", host)


@transaction.atomic
def approvals_set(*, actor: Actor, approvals: Approvals, patience_minutes: int) -> None:
    rules = _to_change(actor)
    if not 1 <= patience_minutes <= MAX_PATIENCE_MINUTES:
        raise Invalid(f"Give from 1 to {MAX_PATIENCE_MINUTES:,} minutes, which is a week.", attr="patience_minutes")
    rules.approvals, rules.patience_minutes = approvals, patience_minutes
    _save(rules, actor, "approvals.changed", Approvals(approvals).label, minutes=patience_minutes)


def _pattern(typed: str) -> str:
    try:
        return pattern_of(typed)
    except ValueError:
        detail = f"“{typed[:100]}” is not a host. Write it like example.com or *.example.com, or paste a URL."
        raise Invalid(detail, attr="hosts") from None


def _to_change(actor: Actor) -> TeamRules:
    lock_as(actor, Permission.CONFIGURE_AGENT)
    return rules_stored(actor.team_id)


def _save(rules: TeamRules, actor: Actor, action: str, target: str, **details: object) -> None:
    rules.save()
    audit.record(actor=actor, action=action, target=target, details=details)
    transaction.on_commit(partial(recently_read.pop, actor.team_id, None))
