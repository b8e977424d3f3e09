from collections.abc import Iterator, Sequence
from typing import Any

from django.contrib import messages
from django.forms import BaseForm
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from frontend.changes.forms import CommentForm, PublishForm, ReviewForm
from frontend.changes.rows import rows_of
from frontend.views import errors_as_text, page_of, refusals_on, team_view
from retinue.core.downloads import download
from runners.checkpoints import changes, review, saving
from runners.checkpoints.listing import FileChange
from runners.checkpoints.models import ReviewComment
from runners.checkpoints.origins import branch_of, origin_of
from runners.publishing.services import session_publish
from runners.sessions.access import can_steer, require_steering, session_get
from runners.sessions.models import Session
from runners.sessions.services import session_send
from teams.access import Actor, Permission

FILES_ON_A_PAGE = 100
# Past this many lines, a page's files load when they are opened.
LINES_AT_FIRST = 1500


@team_view(Permission.USE_SESSIONS)
@require_safe
def changes_page(request: HttpRequest, actor: Actor, session_id: str) -> HttpResponse:
    return _page(request, actor, session_get(actor, session_id))


def _page(request: HttpRequest, actor: Actor, session: Session, **forms: BaseForm) -> HttpResponse:
    found = changes.changes_of(session)
    context = _context(actor, session)
    page = page_of(request, found.listing.files, FILES_ON_A_PAGE)
    context |= {
        "changes": found,
        "page": page,
        "files": list(_first_rows(page, context["comments"])),
        "checkpoint": saving.checkpoint_of(session.team_id, session.root_id),
        "origin": origin_of(session.team_id, session.root_id),
        "branch": branch_of(session.root_id),
        "publish_form": PublishForm(),
    }
    return render(request, "changes/page.html", context | forms)


def _context(actor: Actor, session: Session) -> dict[str, Any]:
    comments = list(review.comments_of(actor, session))
    return {"session": session, "can_steer": can_steer(actor, session), "comments": comments}


def _first_rows(files: Sequence[FileChange], comments: list[ReviewComment]) -> Iterator[tuple[FileChange, Any]]:
    room = LINES_AT_FIRST
    for file in files:
        patch = file.patch or ""
        if (lines := patch.count("\n")) > room:
            yield file, None
        else:
            room -= lines
            yield file, rows_of(file.path, patch, comments)


@team_view(Permission.USE_SESSIONS)
@require_safe
def file_diff(request: HttpRequest, actor: Actor, session_id: str) -> HttpResponse:
    return _file_diff(request, actor, session_get(actor, session_id), request.GET.get("path", ""))


def _file_diff(request: HttpRequest, actor: Actor, session: Session, path: str) -> HttpResponse:
    """One file's lines, and the comments that now wait."""
    context = _context(actor, session)
    if file := next((each for each in changes.changes_of(session).listing.files if each.path == path), None):
        context |= {"file": file, "rows": rows_of(path, file.patch or "", context["comments"])}
    return render(request, "changes/update.html", context)


@team_view(Permission.USE_SESSIONS)
@require_POST
def comment_add(request: HttpRequest, actor: Actor, session_id: str) -> HttpResponse:
    session = session_get(actor, session_id)
    require_steering(actor, session)
    form = CommentForm(request.POST)
    if form.is_valid():
        with refusals_on(form):
            review.comment_add(actor=actor, session=session, **form.cleaned_data)
            return _file_diff(request, actor, session, form.cleaned_data["path"])
    return errors_as_text(form, headers={"HX-Retarget": "#comment-errors", "HX-Reswap": "textContent"})


@team_view(Permission.USE_SESSIONS)
@require_POST
def comment_delete(request: HttpRequest, actor: Actor, session_id: str) -> HttpResponse:
    session = session_get(actor, session_id)
    review.comment_delete(actor=actor, session=session, comment_id=request.POST.get("comment", ""))
    return render(request, "changes/review.html", _context(actor, session) | {"deleted": request.POST.get("comment")})


@team_view(Permission.USE_SESSIONS)
@require_POST
def review_send(request: HttpRequest, actor: Actor, session_id: str) -> HttpResponse:
    session = session_get(actor, session_id)
    form = ReviewForm(request.POST)
    if form.is_valid():
        with refusals_on(form):
            session_send(actor=actor, session=session, text=form.cleaned_data["text"] or "Please address my review.")
            return redirect("session-detail", actor.team.slug, session.pk)
    return _page(request, actor, session, review_form=form)


@team_view(Permission.USE_SESSIONS)
@require_POST
def publish(request: HttpRequest, actor: Actor, session_id: str) -> HttpResponse:
    session = session_get(actor, session_id)
    form = PublishForm(request.POST)
    if form.is_valid():
        with refusals_on(form):
            published = session_publish(actor=actor, session=session, **form.cleaned_data)
            messages.success(request, f"Published to {published.branch}.")
            return redirect("changes", actor.team.slug, session.pk)
    return _page(request, actor, session, publish_form=form)


@team_view(Permission.USE_SESSIONS)
@require_safe
def changes_download(request: HttpRequest, actor: Actor, session_id: str) -> HttpResponse:
    """The file that `?path=` names, or else the patch."""
    session = session_get(actor, session_id)
    if path := request.GET.get("path"):
        return download(changes.file_of(session, path), name=path)
    return download(changes.patch_of(session), name=f"{session.root_id}.patch")
