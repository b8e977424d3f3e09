"""A team's settings, people and keys."""

from itertools import cycle

from benchmarks.pages.visiting import Request, cookie_of
from benchmarks.pages.writes.making import newcomer, sending, unique
from teams.invitations import invitation_create
from teams.teams import RETENTION_DAYS
from tests.fixtures.teams import create_person
from tests.isolation import things


def create_team(_):
    """By another operator, since what an operator does is noted in each team that they are in."""
    operator = create_person(unique("operator"))
    operator.is_operator = True
    operator.save()
    return Request({"name": unique("Team")}, cookie=cookie_of(operator))


def about_a_member(**fields):
    return lambda visitor: Request(fields, at={"membership_id": newcomer(visitor).memberships.get().pk})


def revoke_link(visitor):
    invitation_create(actor=visitor.owner, email=(email := _email()), role="member")
    return Request(at={"link_id": visitor.owner.team.links.get(email=email).pk})


def _email():
    return f"{unique('invited')}@example.com"


WRITES = {
    "POST team-create": create_team,
    "POST operator": sending(anyone=cycle(("on", "")).__next__),
    "POST team-settings": sending(name=lambda: unique("Acme")),
    # Never a short time, or a worker would start to delete the large team's sessions.
    "POST team-data": sending(days=cycle((max(RETENTION_DAYS), "")).__next__),
    "POST team-leave": lambda visitor: Request(cookie=cookie_of(newcomer(visitor))),
    "POST members": sending(email=_email, role="member"),
    "POST member": about_a_member(role="admin"),
    "POST member-remove": about_a_member(),
    "POST member-reset": about_a_member(),
    "POST link-revoke": revoke_link,
    "POST keys": sending(name="spare", scopes="sessions"),
    "POST key-revoke": lambda visitor: Request(at={"key_id": things.key_id(visitor.owner)}),
    "POST rules, a host": sending(action="add", hosts=lambda: f"{unique('host')}.example.com"),
    "POST rules, approvals": sending(action="approvals", approvals="none", patience_minutes=cycle((30, 60)).__next__),
    "POST usage": sending(month_tokens=cycle((10**12, "")).__next__),
}
