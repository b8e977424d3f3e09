from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.views.decorators.http import require_POST, require_safe

from frontend.views import list_version, page_of, team_view
from retinue.core.errors import Conflict, Invalid
from runners.sessions import requests
from runners.sessions.access import session_get, sessions_visible
from teams.access import Actor, Permission

APPROVES = {"approve": True, "team": True, "deny": False}


@team_view(Permission.USE_SESSIONS)
@require_safe
def needs_you(request: HttpRequest, actor: Actor) -> HttpResponse:
    page = page_of(request, requests.waiting_on(actor).select_related("session"))
    version = list_version(page, [each.pk for each in page])
    shown = request.headers.get("X-Version")  # the list is polling for changes
    if shown == version:
        return HttpResponse(status=204)
    roots = sessions_visible(actor).filter(pk__in=[each.session.root_id for each in page])
    titles = dict(roots.values_list("pk", "title"))
    context = {"page": page, "rows": [(each, titles.get(each.session.root_id)) for each in page], "version": version}
    return render(request, "requests/rows.html" if shown else "requests/list.html", context | {"swapped": shown})


@team_view(Permission.USE_SESSIONS)
@require_POST
def answer(request: HttpRequest, actor: Actor, session_id: str) -> HttpResponse:
    decision = request.POST.get("decision", "")
    problem = ""
    try:
        requests.request_answer(
            actor=actor,
            session=session_get(actor, session_id),
            request_id=request.POST.get("request_id", ""),
            answers=_answers(request.POST),
            approve=APPROVES.get(decision),
            note=request.POST.get("note", ""),
            for_team=decision == "team",
        )
    except (Conflict, Invalid) as refusal:
        problem = refusal.detail
    return render(request, "requests/answered.html", {"problem": problem})


def _answers(form: QueryDict) -> list[str]:
    """For each question, the choice that was picked and then what was typed."""
    return [
        "\n".join(filter(None, (form.get(f"choice-{index}", ""), typed.strip())))
        for index, typed in enumerate(form.getlist("typed"))
    ]
