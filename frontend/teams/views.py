"""Finding, creating, naming and leaving a team, and its audit log."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from frontend.context import Shell
from frontend.teams.forms import TeamForm, TeamNameForm
from frontend.views import page_of, refusals_on, team_view, user_view
from teams import audit, teams
from teams.access import Actor, Permission
from teams.members import is_last_owner, member_leave
from teams.models import User


@user_view
@require_safe
def home(request: HttpRequest, user: User) -> HttpResponse:
    if team := Shell(request).team:
        return redirect("session-list", team.slug)
    return render(request, "teams/none.html")


@user_view
def team_create(request: HttpRequest, user: User) -> HttpResponse:
    teams.require_team_creator(user)
    form = TeamForm(request.POST or None)
    if form.is_valid():
        with refusals_on(form):
            team = teams.team_create(user=user, **form.cleaned_data)
            return redirect("first-model", team.slug)
    return render(request, "teams/create.html", {"form": form})


@team_view(Permission.VIEW_TEAM)
def team_settings(request: HttpRequest, actor: Actor) -> HttpResponse:
    if request.method == "POST":
        actor.require(Permission.MANAGE_TEAM)
    form = TeamNameForm(request.POST or None, initial={"name": actor.team.name})
    if form.is_valid():
        with refusals_on(form):
            teams.team_rename(actor=actor, **form.cleaned_data)
            messages.success(request, "The team’s name is saved.")
            return redirect("team-settings", actor.team.slug)
    return render(request, "teams/settings.html", {"form": form, "is_last_owner": is_last_owner(actor=actor)})


@team_view(Permission.VIEW_TEAM)
@require_POST
def team_leave(request: HttpRequest, actor: Actor) -> HttpResponse:
    member_leave(actor=actor)
    messages.success(request, f"You have left {actor.team.name}.")
    return redirect("home")


@team_view(Permission.MANAGE_TEAM)
@require_safe
def audit_log(request: HttpRequest, actor: Actor) -> HttpResponse:
    return render(request, "teams/audit.html", {"page": page_of(request, audit.entry_list(actor=actor))})
