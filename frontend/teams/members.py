"""The members' pages. A new link is shown in the reply to its POST, so that it is never stored to await a redirect."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from frontend.teams.forms import InvitationForm, RoleForm
from frontend.views import page_of, refusals_on, team_view
from teams import members
from teams.access import Actor, Permission
from teams.accounts import reset_create
from teams.invitations import invitation_create
from teams.keys import keys_left_behind
from teams.links import link_list, link_revoke, may_reset


@team_view(Permission.VIEW_TEAM)
def member_list(request: HttpRequest, actor: Actor) -> HttpResponse:
    if request.method == "POST":
        actor.require(Permission.MANAGE_TEAM)
    form = InvitationForm(request.POST or None, actor=actor)
    if form.is_valid():
        with refusals_on(form):
            url = invitation_create(actor=actor, **form.cleaned_data)
            note = "Send it to them yourself. It works once, for 7 days, and will not be shown again."
            return _list(request, actor, title=f"Invitation for {form.cleaned_data['email']}", url=url, note=note)
    return _list(request, actor, form=form)


@team_view(Permission.MANAGE_TEAM)
def member_detail(request: HttpRequest, actor: Actor, membership_id: str) -> HttpResponse:
    membership = members.membership_to_manage(actor=actor, membership_id=membership_id)
    form = RoleForm(request.POST or None, actor=actor, initial={"role": membership.role})
    if form.is_valid():
        with refusals_on(form):
            changed = members.member_set_role(actor=actor, membership_id=membership_id, **form.cleaned_data)
            messages.success(request, f"{changed.user.email} now has the role {changed.role}.")
            return redirect("members", actor.team.slug)
    can_reset = actor.user is not None and may_reset(maker=actor.user, user=membership.user, team_id=actor.team_id)
    return render(request, "teams/member.html", {"membership": membership, "form": form, "can_reset": can_reset})


@team_view(Permission.MANAGE_TEAM)
@require_POST
def member_remove(request: HttpRequest, actor: Actor, membership_id: str) -> HttpResponse:
    removed = members.member_remove(actor=actor, membership_id=membership_id).user
    messages.success(request, f"{removed.email} is no longer in {actor.team.name}.")
    return redirect("home") if removed == actor.user else redirect("members", actor.team.slug)


@team_view(Permission.MANAGE_TEAM)
@require_POST
def member_reset(request: HttpRequest, actor: Actor, membership_id: str) -> HttpResponse:
    user, url = reset_create(actor=actor, membership_id=membership_id)
    note = "Send it to them yourself. It works once, for a day, and will not be shown again."
    return _list(request, actor, title=f"Password reset for {user.email}", url=url, note=note)


@team_view(Permission.MANAGE_TEAM)
@require_POST
def revoke_link(request: HttpRequest, actor: Actor, link_id: str) -> HttpResponse:
    link = link_revoke(actor=actor, link_id=link_id)
    messages.success(request, f"The link for {link.email} no longer works.")
    return redirect("members", actor.team.slug)


def _list(request: HttpRequest, actor: Actor, form: InvitationForm | None = None, **new_link: str) -> HttpResponse:
    context: dict[str, object] = {"page": page_of(request, members.member_list(actor=actor), size=100)}
    if actor.can(Permission.MANAGE_TEAM):
        context |= {
            "form": form or InvitationForm(actor=actor),
            "new_link": new_link,
            "links": link_list(actor=actor),
            "left_behind": keys_left_behind(actor=actor),
        }
    return render(request, "teams/members.html", context)
