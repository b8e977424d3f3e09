"""What the layouts need on every page. Nothing is queried until a template asks for it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.http import HttpRequest
from django.urls import reverse

from frontend.navigation import SECTIONS, Page
from frontend.views import LAST_TEAM
from teams.access import Actor, Permission
from teams.models import Role, Team, User
from teams.teams import may_create_teams


@dataclass(frozen=True)
class Link:
    label: str
    url: str
    current: bool
    icon: str = ""
    tabs: tuple[Link, ...] = ()


class Shell:
    def __init__(self, request: HttpRequest) -> None:
        self._request = request

    @cached_property
    def _actors(self) -> list[Actor]:
        user = self._request.user
        if not isinstance(user, User):
            return []
        memberships = user.memberships.select_related("team").order_by("team__name")
        return [Actor(team=membership.team, user=user, role=Role(membership.role)) for membership in memberships]

    @cached_property
    def actor(self) -> Actor | None:
        """The viewer in the page's team. A page outside any team keeps the team last visited."""
        if actor := getattr(self._request, "actor", None):
            return actor  # type: ignore[no-any-return]
        last = self._request.session.get(LAST_TEAM)
        return min(self._actors, key=lambda actor: actor.team.slug != last, default=None)

    @property
    def team(self) -> Team | None:
        return self.actor.team if self.actor else None

    @property
    def teams(self) -> list[Team]:
        return [actor.team for actor in self._actors]

    @cached_property
    def can(self) -> dict[str, bool]:
        return {permission.name: bool(self.actor and self.actor.can(permission)) for permission in Permission}

    @property
    def may_create_team(self) -> bool:
        return isinstance(self._request.user, User) and may_create_teams(self._request.user)

    @cached_property
    def sections(self) -> list[Link]:
        urls = {page: url for section in SECTIONS for page in section.pages if (url := self._url(page))}
        current = max((url for url in urls.values() if self._request.path.startswith(url)), key=len, default=None)
        links = []
        for section in SECTIONS:
            tabs = tuple(Link(page.label, urls[page], urls[page] == current) for page in section.pages if page in urls)
            if tabs:
                links.append(Link(section.label, tabs[0].url, any(tab.current for tab in tabs), section.icon, tabs))
        return links

    @property
    def tabs(self) -> tuple[Link, ...]:
        return next((section.tabs for section in self.sections if section.current), ())

    def _url(self, page: Page) -> str | None:
        if self.actor and self.actor.can(page.permission):
            return reverse(page.url_name, args=[self.actor.team.slug])
        return None


def shell(request: HttpRequest) -> dict[str, Any]:
    return {"shell": Shell(request)}
