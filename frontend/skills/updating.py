"""Checking for updates, and refreshing a skill after its changes have been shown."""

from django.conf import settings
from django.contrib import messages
from django.db.models import Count, F
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from frontend.skills.forms import SourceForm
from frontend.views import team_view
from retinue.core.errors import Forbidden, NotFound, Refusal
from skills.catalog import skill_list
from skills.refreshing import skill_refresh, updates_check
from teams.access import Actor, Permission


@team_view(Permission.EDIT_CATALOG)
def updates(request: HttpRequest, actor: Actor) -> HttpResponse:
    """The page asks for each source separately, so that results show as they come and one failure hides no other."""
    following = skill_list(actor=actor).exclude(ref=F("commit"))
    sources = following.values("repository", "ref").annotate(skills=Count("pk")).order_by("repository", "ref")
    return render(request, "skills/updates.html", {"sources": sources})


@require_POST
@team_view(Permission.EDIT_CATALOG)
def check_source(request: HttpRequest, actor: Actor) -> HttpResponse:
    source = SourceForm(request.POST).source()
    try:
        return render(request, "skills/source_updates.html", {"updates": updates_check(actor=actor, **source)})
    except Refusal as refusal:
        return render(request, "skills/source_updates.html", {"error": refusal.detail})


@require_POST
@team_view(Permission.EDIT_CATALOG)
def refresh(request: HttpRequest, actor: Actor, skill_id: str) -> HttpResponse:
    """Without a commit, show what would change. With the commit that was shown, pin it."""
    commit = request.POST.get("commit")
    try:
        outcome = skill_refresh(actor=actor, skill_id=skill_id, commit=commit, dry_run=not commit)
    except Forbidden, NotFound:
        raise
    except Refusal as refusal:
        messages.error(request, f"The skill was not refreshed. {refusal.detail}")
    else:
        if commit:
            messages.success(request, f"Pinned to {outcome.commit[:7]}. New sessions get this version.")
        elif outcome.commit == outcome.skill.commit:
            messages.success(request, "This skill is up to date.")
        else:
            context = {"skill": outcome.skill, "refresh": outcome, "github_url": settings.RETINUE_GITHUB_URL}
            return render(request, "skills/refresh.html", context)
    return redirect("skill", actor.team.slug, skill_id)
