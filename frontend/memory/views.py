from collections.abc import Iterable

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from agents.extensions.services import settings_save, settings_stored
from frontend.memory.forms import NoteForm, SettingsForm
from frontend.views import page_of, refusals_on, team_view
from runners.extensions.memory import Settings, services
from runners.extensions.memory.models import Note, Scope
from runners.sessions.access import sessions_visible
from teams.access import Actor, Permission

MOST_FOUND = 300


@team_view(Permission.VIEW_AGENT)
def memory_page(request: HttpRequest, actor: Actor) -> HttpResponse:
    settings = Settings.model_validate(settings_stored(actor.team_id, "memory"))
    form = SettingsForm(initial=settings.model_dump())
    if request.method == "POST":
        actor.require(Permission.CONFIGURE_AGENT)
        switch, form = request.POST.get("switch"), SettingsForm(request.POST)
        if switch or form.is_valid():
            settings_save(actor=actor, name="memory", values={"on": switch == "on"} if switch else form.cleaned_data)
            messages.success(request, "Saved. This applies to new sessions.")
            return redirect("memory", actor.team.slug)
    query, scope = request.GET.get("q", "").strip(), request.GET.get("scope", "")
    if query:
        page = page_of(request, services.note_search(actor=actor, query=query, scope=scope, limit=MOST_FOUND))
    else:
        page = page_of(request, services.note_list(actor=actor, scope=scope))
    context = {"settings": settings, "form": form, "query": query, "scope": scope, "scopes": Scope.choices}
    return render(request, "memory/list.html", context | {"page": page, "rows": _with_sources(actor, page)})


@team_view(Permission.VIEW_AGENT)
def note_page(request: HttpRequest, actor: Actor, note_id: str) -> HttpResponse:
    note = services.note_get(actor=actor, note_id=note_id)
    form = NoteForm(request.POST if request.method == "POST" else None, initial={"text": note.text})
    if form.is_valid():
        with refusals_on(form):
            services.note_edit(actor=actor, note_id=note_id, seen=request.POST.get("seen", ""), **form.cleaned_data)
            messages.success(request, "The note was saved.")
            return redirect("memory", actor.team.slug)
    [(_, sources)] = _with_sources(actor, [note])
    return render(request, "memory/note.html", {"note": note, "sources": sources, "form": form})


@team_view(Permission.VIEW_AGENT)
@require_POST
def note_delete(request: HttpRequest, actor: Actor, note_id: str) -> HttpResponse:
    services.note_delete(actor=actor, note_id=note_id)
    messages.success(request, "The note was deleted.")
    return redirect("memory", actor.team.slug)


def _with_sources(actor: Actor, notes: Iterable[Note]) -> list[tuple[Note, list[tuple[str, str]]]]:
    """Each note, with the id and title of each session that it cites and that still exists."""
    cited = {each for note in notes for each in note.session_ids}
    titles = dict(sessions_visible(actor).filter(pk__in=cited).values_list("pk", "title"))
    return [(note, [(each, titles[each]) for each in note.session_ids if each in titles]) for note in notes]
