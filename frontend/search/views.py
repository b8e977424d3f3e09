from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from agents.rules.hosts import canonical
from agents.rules.services import rules_stored
from frontend.search.forms import SearchForm
from frontend.views import refusals_on, team_view
from runners.extensions.web_access.models import BraveKey
from runners.extensions.web_access.searching import endpoint
from runners.extensions.web_access.services import search_problem, search_save, search_stored
from teams.access import Actor, Permission


@team_view(Permission.VIEW_AGENT)
def web_search(request: HttpRequest, actor: Actor) -> HttpResponse:
    saved = search_stored(actor.team_id)
    form = SearchForm(initial=saved.model_dump())
    if request.method == "POST":
        actor.require(Permission.CONFIGURE_AGENT)
        form = SearchForm(request.POST)
        if form.is_valid():
            with refusals_on(form):
                search_save(actor=actor, **form.cleaned_data)
                if problem := search_problem(actor=actor):
                    messages.error(request, f"Saved, but a trial search failed. {problem}")
                else:
                    messages.success(request, "Web search saved. New sessions use it.")
                return redirect("web-search", actor.team.slug)
    host = canonical(endpoint(saved).raw_host.decode()) if saved.engine else ""
    context = {
        "form": form,
        "saved": saved,
        "key": BraveKey.objects.of(actor.team_id).first(),
        "blocked_host": "" if not host or rules_stored(actor.team_id).allows(host) else host,
    }
    return render(request, "search/page.html", context)
