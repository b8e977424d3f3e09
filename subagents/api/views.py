from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from subagents import catalog
from subagents.api.serializers import SubagentInput, SubagentOutline, SubagentOutput, SyncInput, SyncOutput
from subagents.syncing import subagents_sync
from teams.access import Permission
from teams.api.base import TeamApiView


class CatalogApiView(TeamApiView):
    permission = Permission.VIEW_CATALOG

    @property
    def output(self) -> type[SubagentOutline]:
        return SubagentOutput if catalog.sees_instructions(self.actor) else SubagentOutline


class SubagentsApi(CatalogApiView):
    @extend_schema(operation_id="subagents_list", summary="List custom subagents", responses=SubagentOutput(many=True))
    def get(self, request: Request, team_slug: str) -> Response:
        """Oldest first. Built-in subagents are managed only in the dashboard."""
        return self.paginate(catalog.subagent_list(actor=self.actor), self.output, ordering="created_at")

    @extend_schema(summary="Create a subagent", request=SubagentInput, responses={201: SubagentOutput})
    def post(self, request: Request, team_slug: str) -> Response:
        """A name in use gets 409 `name_taken`, and a 51st subagent 409 `subagent_limit`."""
        subagent = catalog.subagent_create(actor=self.actor, **self.parse(SubagentInput))
        return Response(self.output(subagent).data, status=201)


class SubagentApi(CatalogApiView):
    @extend_schema(summary="Get a subagent", responses=SubagentOutput)
    def get(self, request: Request, team_slug: str, subagent_id: str) -> Response:
        return Response(self.output(catalog.subagent_get(actor=self.actor, subagent_id=subagent_id)).data)

    @extend_schema(summary="Replace a subagent", request=SubagentInput, responses=SubagentOutput)
    def put(self, request: Request, team_slug: str, subagent_id: str) -> Response:
        return self._update(subagent_id, partial=False)

    @extend_schema(summary="Change some of a subagent's fields", request=SubagentInput, responses=SubagentOutput)
    def patch(self, request: Request, team_slug: str, subagent_id: str) -> Response:
        return self._update(subagent_id, partial=True)

    @extend_schema(summary="Delete a subagent", responses={204: None})
    def delete(self, request: Request, team_slug: str, subagent_id: str) -> Response:
        """Sessions that have started keep it."""
        catalog.subagent_delete(actor=self.actor, subagent_id=subagent_id)
        return Response(status=204)

    def _update(self, subagent_id: str, *, partial: bool) -> Response:
        catalog.subagent_get(actor=self.actor, subagent_id=subagent_id)  # a 404 comes before a 400
        fields = self.parse(SubagentInput, partial=partial)
        subagent = catalog.subagent_update(actor=self.actor, subagent_id=subagent_id, fields=fields)
        return Response(self.output(subagent).data)


class SyncApi(TeamApiView):
    permission = Permission.EDIT_CATALOG

    @extend_schema(summary="Make the subagents match Markdown files", request=SyncInput, responses=SyncOutput)
    def post(self, request: Request, team_slug: str) -> Response:
        """All or none. Subagents are matched by name, and a custom one without a file is deleted."""
        return Response(SyncOutput(subagents_sync(actor=self.actor, **self.parse(SyncInput))).data)
