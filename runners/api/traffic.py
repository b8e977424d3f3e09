from django.http import HttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from runners.api.views import SessionsApiView
from runners.egress.models import SessionHost, Verdict, hosts_of
from runners.sessions.access import session_get
from runners.sessions.attachments import file_response


class HostOutput(serializers.Serializer[SessionHost]):
    host = serializers.CharField()
    verdict = serializers.ChoiceField(Verdict.values, help_text="On the latest try.")
    contacted = serializers.BooleanField(help_text="On any try.")
    first_at = serializers.DateTimeField()


class AttachmentApi(SessionsApiView):
    @extend_schema(summary="Download an attachment", responses={(200, "application/octet-stream"): bytes})
    def get(self, request: Request, team_slug: str, id: str, file_id: str) -> HttpResponse:
        """One of the `files` of a `message.user` or `tool.finished` event."""
        return file_response(session_get(self.actor, id), file_id)


class HostListApi(SessionsApiView):
    @extend_schema(summary="List a session's hosts", responses=HostOutput(many=True))
    def get(self, request: Request, team_slug: str, id: str) -> Response:
        """The hosts that the session's tree contacted or was refused, oldest first."""
        return self.paginate(hosts_of(session_get(self.actor, id)), HostOutput, ordering="pk")
