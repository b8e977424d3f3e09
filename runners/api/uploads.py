"""Starting a session from a person's own files."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from retinue.core.git import MIB
from runners.api.serializers import SessionInput, SessionOutput
from runners.api.views import IDEMPOTENCY_KEY, UploadApiView
from runners.checkpoints.limits import UPLOAD_BYTES
from runners.sessions.services import session_create


class UploadInput(SessionInput):
    repository = None  # type: ignore[assignment]
    ref = None  # type: ignore[assignment]
    bundle = serializers.FileField(help_text=f"As from `git bundle create FILE HEAD`. {UPLOAD_BYTES // MIB} MiB.")


class SessionUploadApi(UploadApiView):
    @extend_schema(
        summary="Start a session from a git bundle",
        parameters=[IDEMPOTENCY_KEY],
        request={"multipart/form-data": UploadInput},
        responses={201: SessionOutput},
    )
    def post(self, request: Request, team_slug: str) -> Response:
        """The workspace starts from the bundle's commit, and the session's patch is made against it."""
        body = self.parse_with_files(UploadInput)
        body["bundle"] = body["bundle"].read()
        session = session_create(actor=self.actor, idempotency_key=self.idempotency_key, **body)
        return Response(SessionOutput(session, context=self.context).data, status=201)
