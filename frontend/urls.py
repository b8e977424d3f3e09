from django.urls import URLPattern, URLResolver, include, path

from frontend.reference.views import api_reference

# Under /t/<team_slug>/
team_pages: list[URLPattern | URLResolver] = [
    path("", include("frontend.sessions.urls")),
    path("", include("frontend.changes.urls")),
    path("", include("frontend.repositories.urls")),
    path("", include("frontend.skills.urls")),
    path("", include("frontend.subagents.urls")),
    path("", include("frontend.usage.urls")),
    path("", include("frontend.rules.urls")),
    path("", include("frontend.mcp.urls")),
    path("", include("frontend.memory.urls")),
    path("", include("frontend.extensions.urls")),
    path("", include("frontend.requests.urls")),
    path("", include("frontend.search.urls")),
]

urlpatterns = [
    path("", include("frontend.accounts.urls")),
    path("", include("frontend.teams.urls")),
    path("", include("frontend.models.urls")),
    path("api/reference/", api_reference, name="api-reference"),
    path("t/<slug:team_slug>/", include(team_pages)),
]
