from django.urls import URLPattern, URLResolver, include, path

# Under /t/<team_slug>/
team_pages: list[URLPattern | URLResolver] = [
    path("", include("frontend.sessions.urls")),
]

urlpatterns = [
    path("t/<slug:team_slug>/", include(team_pages)),
]
