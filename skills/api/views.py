from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from skills.api.serializers import (
    ImportInput,
    ImportOutput,
    RefreshInput,
    RefreshOutput,
    ScanInput,
    ScanOutput,
    SkillOutput,
)
from skills.catalog import listing_warning, skill_get, skill_list, skills_import, skills_remove
from skills.refreshing import skill_refresh
from skills.scanning import repository_scan
from teams.access import Permission
from teams.api.base import TeamApiView


class SkillsApi(TeamApiView):
    permission = Permission.VIEW_CATALOG

    @extend_schema(operation_id="skills_list", summary="List skills", responses=SkillOutput(many=True))
    def get(self, request: Request, team_slug: str) -> Response:
        return self.paginate(skill_list(actor=self.actor), SkillOutput, ordering="slug")

    @extend_schema(summary="Import skills, all or none", request=ImportInput, responses={201: ImportOutput})
    def post(self, request: Request, team_slug: str) -> Response:
        body = self.parse(ImportInput)
        skills = skills_import(actor=self.actor, ref=body.pop("ref", None) or "", **body)
        warning = listing_warning(actor=self.actor)
        return Response(ImportOutput({"results": skills, "warnings": [warning] if warning else []}).data, status=201)


class ScanApi(TeamApiView):
    permission = Permission.EDIT_CATALOG

    @extend_schema(summary="Scan a repository for skills", request=ScanInput, responses=ScanOutput)
    def post(self, request: Request, team_slug: str) -> Response:
        body = self.parse(ScanInput)
        findings = repository_scan(actor=self.actor, repository=body["repository"], ref=body.get("ref") or "")
        return Response(ScanOutput(findings).data)


class SkillApi(TeamApiView):
    permission = Permission.VIEW_CATALOG

    @extend_schema(summary="Get a skill", responses=SkillOutput)
    def get(self, request: Request, team_slug: str, skill_id: str) -> Response:
        return Response(SkillOutput(skill_get(actor=self.actor, skill_id=skill_id)).data)

    @extend_schema(summary="Remove a skill from new sessions", responses={204: None})
    def delete(self, request: Request, team_slug: str, skill_id: str) -> Response:
        skills_remove(actor=self.actor, skill_ids=[skill_id])
        return Response(status=204)


class RefreshApi(TeamApiView):
    permission = Permission.EDIT_CATALOG

    @extend_schema(summary="Pin a skill to a newer commit", request=RefreshInput, responses=RefreshOutput)
    def post(self, request: Request, team_slug: str, skill_id: str) -> Response:
        refresh = skill_refresh(actor=self.actor, skill_id=skill_id, **self.parse(RefreshInput))
        return Response(RefreshOutput(refresh).data)
