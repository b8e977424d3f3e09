from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from frontend.reference.operations import operations
from frontend.views import user_view
from teams.models import User


@user_view
def api_reference(request: HttpRequest, user: User) -> HttpResponse:
    context = {"operations": operations(), "teams_url": request.build_absolute_uri("/api/v1/teams/")}
    return render(request, "reference/page.html", context)
