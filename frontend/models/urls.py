from django.http import HttpRequest, HttpResponseBase
from django.urls import include, path

from agents.providers.holders import PlatformHolder, TeamHolder
from frontend.models import logins, platform, providers, views
from frontend.views import View, operator_view, team_view
from teams.access import Actor, Permission
from teams.models import User


def _for_team(view: View, permission: Permission) -> View:
    @team_view(permission)
    def team_page(request: HttpRequest, actor: Actor, provider_slug: str) -> HttpResponseBase:
        return view(request, TeamHolder(actor), provider_slug)

    return team_page


def _for_platform(view: View) -> View:
    @operator_view
    def platform_page(request: HttpRequest, user: User, provider_slug: str) -> HttpResponseBase:
        return view(request, PlatformHolder(user), provider_slug)

    return platform_page


_PROVIDER_PAGES = [
    ("<slug:provider_slug>/", providers.detail, "model-provider", Permission.VIEW_AGENT),
    ("<slug:provider_slug>/remove/", providers.remove, "model-provider-remove", Permission.CONFIGURE_AGENT),
    ("<slug:provider_slug>/refresh/", providers.refresh, "model-provider-refresh", Permission.CONFIGURE_AGENT),
    ("<slug:provider_slug>/describe/", providers.describe, "model-provider-describe", Permission.CONFIGURE_AGENT),
    ("<slug:provider_slug>/forget/", providers.forget, "model-provider-forget", Permission.CONFIGURE_AGENT),
]

team_pages = [
    path("", views.models_tab, name="models"),
    path("logins/<slug:login_id>/", logins.login_progress, name="model-login"),
    path("<slug:provider_slug>/login/", logins.login_start, name="model-login-start"),
    *(path(route, _for_team(view, permission), name=name) for route, view, name, permission in _PROVIDER_PAGES),
]
platform_pages = [
    path("", platform.overview, name="platform-models"),
    path("grants/<slug:slug>/", platform.grant, name="platform-grant"),
    *(path(route, _for_platform(view), name=f"platform-{name}") for route, view, name, _ in _PROVIDER_PAGES),
]

urlpatterns = [
    path("t/<slug:team_slug>/welcome/model/", views.first_model, name="first-model"),
    path("t/<slug:team_slug>/agent/models/", include(team_pages)),
    path("operator/models/", include(platform_pages)),
]
