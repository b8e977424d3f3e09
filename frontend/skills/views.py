"""The Skills tab, and each skill's pages."""

from django.conf import settings
from django.contrib import messages
from django.db.models import Q
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from frontend.skills.forms import ScanForm, SearchForm, SourceForm
from frontend.views import page_of, refusals_on, team_view
from retinue.core.downloads import download
from runners.sessions.access import session_get
from runners.sessions.commands import commands_of
from skills import limits
from skills.background import scan_start
from skills.catalog import archive_of, listing_warning, skill_get, skill_list, skills_remove
from skills.sets import frozen_skills
from skills.source.metadata import SKILL_FILE, instructions_of
from teams.access import Actor, Permission


@team_view(Permission.VIEW_CATALOG)
def skills(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = ScanForm(request.POST if request.method == "POST" else None)
    if form.is_bound:
        actor.require(Permission.EDIT_CATALOG)
    if form.is_valid():
        with refusals_on(form):
            return redirect("skill-scan", actor.team.slug, scan_start(actor=actor, **form.cleaned_data).pk)
    search = SearchForm(request.GET)
    query = search.cleaned_data["q"] if search.is_valid() else ""
    found = catalog = skill_list(actor=actor).order_by("repository", "ref", "slug")
    for word in query.split():
        found = found.filter(
            Q(slug__contains=word.casefold()) | Q(description__icontains=word) | Q(repository__icontains=word)
        )
    context = {
        "form": form,
        "query": query,
        "page": page_of(request, found, 50),
        "total": catalog.count(),
        "listing_warning": listing_warning(actor=actor),
    }
    return render(request, "skills/list.html", context)


@team_view(Permission.VIEW_CATALOG)
def skill(request: HttpRequest, actor: Actor, skill_id: str) -> HttpResponse:
    shown = skill_get(actor=actor, skill_id=skill_id)
    archive = archive_of(shown)
    context = {
        "skill": shown,
        "instructions": instructions_of(archive.file(SKILL_FILE).content),
        "files": sorted(archive.listing.values(), key=lambda file: file.path != SKILL_FILE),
        "github_url": settings.RETINUE_GITHUB_URL,
    }
    return render(request, "skills/skill.html", context)


@team_view(Permission.VIEW_CATALOG)
def file(request: HttpRequest, actor: Actor, skill_id: str) -> HttpResponse:
    shown = skill_get(actor=actor, skill_id=skill_id)
    found = archive_of(shown).file(request.GET.get("path", SKILL_FILE))
    if "download" in request.GET:
        return download(found.content, name=found.path)
    text = found.text if len(found.content) <= limits.SKILL_FILE_BYTES else None
    context = {"skill": shown, "file": found, "text": text, "language": found.path.rpartition(".")[2]}
    return render(request, "skills/file.html", context)


@require_POST
@team_view(Permission.EDIT_CATALOG)
def remove(request: HttpRequest, actor: Actor, skill_id: str) -> HttpResponse:
    skills_remove(actor=actor, skill_ids=[skill_id])
    messages.success(request, "Skill removed. Sessions that have started keep it.")
    return redirect("skills", actor.team.slug)


@require_POST
@team_view(Permission.EDIT_CATALOG)
def remove_source(request: HttpRequest, actor: Actor) -> HttpResponse:
    source = SourceForm(request.POST).source()
    skills_remove(actor=actor, skill_ids=[each.pk for each in skill_list(actor=actor).filter(**source)])
    messages.success(request, "Skills removed. Sessions that have started keep them.")
    return redirect("skills", actor.team.slug)


@team_view(Permission.VIEW_CATALOG)
def commands(request: HttpRequest, actor: Actor) -> HttpResponse:
    """What `/` completes to in the composer: the skills of the given session, or those that a new one would get."""
    if session_id := request.GET.get("session"):
        configuration = session_get(actor=actor, session_id=session_id).snapshot.configuration
        digest = configuration.skill_set
        pins = frozen_skills(actor.team_id, digest).pins.values() if digest else ()
        rows = [*commands_of(configuration).items(), *((pin.slug, pin.description) for pin in pins)]
    else:
        rows = list(skill_list(actor=actor).order_by("slug").values_list("slug", "description"))
    return JsonResponse({"skills": [{"name": slug, "description": description[:160]} for slug, description in rows]})
