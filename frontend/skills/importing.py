"""A scan's page: its progress, then the list to choose from."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django_htmx.http import HttpResponseClientRefresh

from frontend.skills.forms import ImportForm, ScanForm
from frontend.views import refusals_on, team_view
from retinue.core.errors import NotFound, Refusal
from retinue.core.text import storable
from skills.background import findings_of, scan_get
from skills.catalog import skills_import
from skills.scanning import Status, skill_preview
from skills.source.metadata import instructions_of
from teams.access import Actor, Permission


@team_view(Permission.EDIT_CATALOG)
def scan(request: HttpRequest, actor: Actor, scan_id: str) -> HttpResponse:
    shown = scan_get(actor=actor, scan_id=scan_id)
    if request.headers.get("HX-Request"):
        return HttpResponseClientRefresh() if shown.result or shown.error else HttpResponse(shown.progress)
    if not shown.result:
        retry = ScanForm(initial={"repository": shown.repository, "ref": shown.ref})
        return render(request, "skills/scanning.html", {"scan": shown, "form": retry})

    findings = findings_of(shown)
    form = ImportForm(request.POST if request.method == "POST" else None)
    rows = form.rows
    if form.is_valid():
        with refusals_on(form):
            paths = [found.path for row, found in enumerate(findings.skills) if row in rows]
            imported = skills_import(
                actor=actor, repository=findings.repository, ref=findings.ref, commit=findings.commit, paths=paths
            )
            warned = sum(bool(skill.warnings) for skill in imported)
            with_warnings = f", {warned:,} with warnings" if warned else ""
            messages.success(request, f"Imported {len(imported):,} skill{pluralize(imported)}{with_warnings}.")
            return redirect("skills", actor.team.slug)
    importable = sum(found.status == Status.IMPORTABLE for found in findings.skills)
    return render(request, "skills/choose.html", {"findings": findings, "form": form, "importable": importable})


@team_view(Permission.EDIT_CATALOG)
def preview(request: HttpRequest, actor: Actor, scan_id: str, row: int) -> HttpResponse:
    findings = findings_of(scan_get(actor=actor, scan_id=scan_id))
    if row >= len(findings.skills):
        raise NotFound
    if reason := findings.skills[row].reason:
        return render(request, "skills/preview.html", {"error": reason})
    try:
        found = skill_preview(actor=actor, findings=findings, path=findings.skills[row].path)
    except Refusal as refusal:
        return render(request, "skills/preview.html", {"error": refusal.detail})
    source = storable(found.content.decode(errors="replace"))
    context = {"instructions": instructions_of(found.content), "source": source, "paths": found.paths}
    return render(request, "skills/preview.html", context)
