"""A session's changes: reading them and publishing them."""

from typing import Any

from django.http import HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from retinue.core.downloads import download
from runners.api.views import SessionsApiView
from runners.checkpoints import changes
from runners.publishing.services import session_publish
from runners.sessions.access import session_get
from teams.api.serializers import StrictSerializer

BYTES = {(200, "application/octet-stream"): OpenApiTypes.BINARY}


class FileChangeOutput(serializers.Serializer[Any]):
    path = serializers.CharField()
    old_path = serializers.CharField(allow_null=True, help_text="Of a renamed file.")
    status = serializers.CharField(help_text="`added`, `modified`, `deleted` or `renamed`.")
    additions = serializers.IntegerField()
    deletions = serializers.IntegerField()
    patch = serializers.CharField(allow_null=True, help_text="A unified diff.")
    omitted = serializers.CharField(allow_null=True, help_text="Why there is no patch: `binary` or `too_large`.")


class DiffOutput(serializers.Serializer[Any]):
    files = FileChangeOutput(source="listing.files", many=True)
    file_count = serializers.IntegerField(source="listing.file_count", help_text="`files` holds the first 5,000.")
    unsaved = serializers.ListField(
        source="listing.unsaved", child=serializers.CharField(), help_text="Files too large to be saved or compared."
    )
    seq = serializers.IntegerField(help_text="The root's last event when the files were read.")


class FileQuery(serializers.Serializer[Any]):
    path = serializers.CharField(trim_whitespace=False, help_text="From the top of the workspace.")


class PublishInput(StrictSerializer):
    title = serializers.CharField(default="", allow_blank=True, help_text="The session's title, if left out.")
    body = serializers.CharField(default="", allow_blank=True, help_text="The agent's last answer, if left out.")


class PublishOutput(serializers.Serializer[Any]):
    branch = serializers.CharField()
    pull_request_url = serializers.CharField()


class DiffApi(SessionsApiView):
    @extend_schema(summary="List a session's changes", responses=DiffOutput)
    def get(self, request: Request, team_slug: str, id: str) -> Response:
        """From the last checkpoint: final once the session has stopped, and up to a minute old while it runs."""
        found = changes.changes_of(session_get(self.actor, id))
        changes.require_saved(found.problem)
        return Response(DiffOutput(found).data)


class DownloadApi(SessionsApiView):
    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        return super().perform_content_negotiation(request, force=True)


class PatchApi(DownloadApi):
    @extend_schema(summary="Download a session's patch", responses=BYTES)
    def get(self, request: Request, team_slug: str, id: str) -> HttpResponse:
        """Every change, binary files included, as `git apply` takes it. Empty if nothing changed."""
        session = session_get(self.actor, id)
        return download(changes.patch_of(session), name=f"{session.root_id}.patch")


class FileApi(DownloadApi):
    @extend_schema(summary="Download a file of a session", parameters=[FileQuery], responses=BYTES)
    def get(self, request: Request, team_slug: str, id: str) -> HttpResponse:
        """Any file of the last checkpoint, changed or not."""
        session = session_get(self.actor, id)
        path = self.query(FileQuery)["path"]
        return download(changes.file_of(session, path), name=path)


class PublishApi(SessionsApiView):
    @extend_schema(summary="Publish a session's changes", request=PublishInput, responses=PublishOutput)
    def post(self, request: Request, team_slug: str, id: str) -> Response:
        """Pushes the session's branch, and opens or updates its pull request. Safe to repeat."""
        session = session_get(self.actor, id)
        published = session_publish(actor=self.actor, session=session, **self.parse(PublishInput))
        return Response(PublishOutput(published).data)
