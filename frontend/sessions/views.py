from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from frontend.views import team_view
from teams.access import Actor, Permission


@team_view(Permission.USE_SESSIONS)
def session_list(request: HttpRequest, actor: Actor) -> HttpResponse:
    return render(request, "sessions/list.html")
