from django.db import transaction

from retinue.core.errors import Conflict, Forbidden, NotFound
from teams import audit
from teams.access import Actor, Permission, lock_as, lock_team
from teams.accounts import account_hold
from teams.links import link_issue, link_spend
from teams.members import grantable_role
from teams.models import Link, Membership, Role, Team, User
from teams.validation import clean_email


@transaction.atomic
def invitation_create(*, actor: Actor, email: str, role: str) -> str:
    """Return the link, which replaces any earlier one for the address."""
    actor = lock_as(actor, Permission.MANAGE_TEAM)
    role = grantable_role(actor, role)
    email = clean_email(email)
    if Membership.objects.of(actor.team_id).filter(user__email=email).exists():
        raise Conflict("already_member", f"{email} is already in this team.", attr="email")

    actor.team.links.filter(kind=Link.Kind.INVITATION, email=email).delete()
    audit.record(actor=actor, action="invitation.created", target=email, details={"role": role})
    return link_issue(kind=Link.Kind.INVITATION, team=actor.team, email=email, role=role, maker=actor.user)


@transaction.atomic
def invitation_accept(*, link: Link, user: User) -> Team:
    """`user` is the signed-in person or a drafted account. Holding the link never opens an existing account."""
    if link.team_id is None:
        raise NotFound
    if user.email != link.email:
        raise Forbidden(f"This invitation is for {link.email}.")
    team = lock_team(link.team_id)
    link_spend(link, Link.Kind.INVITATION)
    account_hold(user)
    Membership(team=team, user=user, role=link.role).save()
    actor = Actor(team=team, user=user, role=Role(link.role))
    audit.record(actor=actor, action="member.joined", target=user.email, details={"role": link.role})
    return team
