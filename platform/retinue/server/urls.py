from django.urls import include, path

from teams.api import document, oauth

team_api = [
    path("", include("teams.api.urls")),
    path("", include("runners.api.urls")),
    path("", include("runners.extensions.memory.api.urls")),
    path("", include("skills.api.urls")),
    path("", include("agents.api.urls")),
    path("", include("subagents.api.urls")),
]

handler404 = "retinue.server.errors.not_found"
handler500 = "retinue.server.errors.server_error"

urlpatterns = [
    path("api/v1/openapi.json", document.openapi, name="openapi"),
    path("api/v1/oauth/device", oauth.device_authorization, name="oauth-device"),
    path("api/v1/oauth/token", oauth.token, name="oauth-token"),
    path("api/v1/teams/<slug:team_slug>/", include(team_api)),
    path("", include("frontend.urls")),
]
