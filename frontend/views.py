"""What every dashboard view shares."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from hashlib import sha256
from typing import Any, cast

from django.contrib.auth.decorators import login_required
from django.core.exceptions import ValidationError
from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.forms import BaseForm
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django_htmx.http import HttpResponseClientRefresh

from retinue.core.errors import Forbidden, NotFound, Refusal
from teams.access import Permission, actor_for_user, require_operator
from teams.models import User

View = Callable[..., HttpResponseBase]

PAGE_SIZE = 30
LAST_TEAM = "last_team"  # a session key


def user_view(view: View) -> View:
    """Decorate `view(request, user, ...)`: it needs a signed-in person, and its refusals become error pages."""

    @wraps(view)
    def wrapper(request: HttpRequest, **arguments: Any) -> HttpResponseBase:
        try:
            return view(request, cast(User, request.user), **arguments)
        except Refusal as refusal:
            page = f"{refusal.status}.html" if isinstance(refusal, Forbidden | NotFound) else "refusal.html"
            return render(request, page, {"exception": refusal.detail}, status=refusal.status)

    guarded = login_required(wrapper)

    @wraps(view)
    def entry(request: HttpRequest, **arguments: Any) -> HttpResponseBase:
        if "HX-Request" in request.headers and not request.user.is_authenticated:
            return HttpResponseClientRefresh()  # or htmx would put the sign-in page inside this one
        return guarded(request, **arguments)

    return never_cache(entry)


def team_view(permission: Permission) -> Callable[[View], View]:
    """Decorate `view(request, actor, ...)`, whose URL has a `team_slug`."""

    def decorate(view: View) -> View:
        @wraps(view)
        def wrapper(request: HttpRequest, user: User, team_slug: str, **arguments: Any) -> HttpResponseBase:
            actor = actor_for_user(user, team_slug)
            actor.require(permission)
            request.actor = actor  # type: ignore[attr-defined]  # for frontend.context
            if request.session.get(LAST_TEAM) != team_slug:
                request.session[LAST_TEAM] = team_slug
            return view(request, actor, **arguments)

        return user_view(wrapper)

    return decorate


def operator_view(view: View) -> View:
    """Decorate `view(request, user, ...)`."""

    @wraps(view)
    def wrapper(request: HttpRequest, user: User, **arguments: Any) -> HttpResponseBase:
        require_operator(user)
        return view(request, user, **arguments)

    return user_view(wrapper)


@contextmanager
def refusals_on(form: BaseForm) -> Iterator[None]:
    """Put a service's refusal on the bound form and go on after the block. 403 and 404 stay error pages."""
    try:
        yield
    except Forbidden, NotFound:
        raise
    except Refusal as refusal:
        form.add_error(refusal.attr if refusal.attr in form.fields else None, refusal.detail)
    except ValidationError as invalid:
        for field, errors in invalid.update_error_dict({}).items():
            form.add_error(field if field in form.fields else None, ValidationError(errors))


def errors_as_text(form: BaseForm, **options: Any) -> HttpResponse:
    """For a form that a script sends, and that stays on the page."""
    reason = " ".join(str(error) for errors in form.errors.values() for error in errors)
    return HttpResponse(reason, content_type="text/plain; charset=utf-8", **options)


def list_version(page: Page[Any], rows: object) -> str:
    """A list that polls sends this back as X-Version, and gets 204 while it is the same."""
    return sha256(repr([page.paginator.count, rows]).encode()).hexdigest()[:16]


def editing(form: BaseForm, version: str) -> dict[str, Any]:
    """For a form that sends back the `_version` that it showed, with components/version.html.

    Once the page has shown what someone else saved, saving again replaces it knowingly.
    """
    outdated = form.is_bound and form.data.get("_version") != version
    theirs = [(form[name].label, form[name].initial) for name in form.changed_data] if outdated else []
    return {"form": form, "version": version, "theirs": theirs}


def page_of(request: HttpRequest, rows: Any, size: int = PAGE_SIZE) -> Page[Any]:
    return Paginator(rows, size).get_page(request.GET.get("page"))


def open_ended_page_of(request: HttpRequest, rows: QuerySet[Any]) -> Page[Any]:
    """For rows that are too many to count on every visit. Counting stops just past the page."""
    try:
        number = min(max(int(request.GET.get("page", "")), 1), 10**9)
    except ValueError:
        number = 1
    return Paginator(rows[: number * PAGE_SIZE + 1], PAGE_SIZE).get_page(number)
