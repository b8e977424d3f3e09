from typing import Any

from django.http import StreamingHttpResponse
from drf_spectacular.utils import OpenApiParameter, OpenApiResponse, extend_schema
from rest_framework.parsers import JSONParser, MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import BaseSerializer
from rest_framework.utils.urls import replace_query_param

from retinue.core.errors import Invalid
from runners.api import serializers
from runners.api.stream import event_stream
from runners.sessions import log, requests, services
from runners.sessions.access import session_get, sessions_visible
from runners.sessions.attachments import read_uploads
from teams.access import Permission
from teams.api.base import TeamApiView
from teams.api.serializers import StrictSerializer

IDEMPOTENCY_KEY = OpenApiParameter(
    "Idempotency-Key", location="header", description="Repeating a request with the same key does it only once."
)
LAST_EVENT_ID = OpenApiParameter("Last-Event-ID", int, location="header", description="Takes the place of `after`.")
FRAME = {
    "type": "object",
    "required": ["event", "data"],
    "properties": {name: {"type": "string"} for name in ("id", "event", "data")},
}
ACCEPTED = {202: OpenApiResponse(description="Accepted.")}


class SessionsApiView(TeamApiView):
    permission = Permission.USE_SESSIONS

    @property
    def idempotency_key(self) -> str:
        return self.request.headers.get(IDEMPOTENCY_KEY.name, "")

    def query(self, serializer_class: type[BaseSerializer[Any]]) -> dict[str, Any]:
        serializer = serializer_class(data=self.request.query_params)
        serializer.is_valid(raise_exception=True)
        return dict(serializer.validated_data)


class UploadApiView(SessionsApiView):
    parser_classes = [JSONParser, MultiPartParser]

    def parse_with_files(self, serializer_class: type[serializers.WithFiles]) -> dict[str, Any]:
        if not self.request.content_type.startswith(MultiPartParser.media_type):
            return self.parse(serializer_class)
        serializer = serializer_class(data=self.request.data)
        serializer.is_valid(raise_exception=True)
        return {**serializer.validated_data, "files": read_uploads(serializer.validated_data["files"])}


class SessionListApi(UploadApiView):
    @extend_schema(
        operation_id="sessions_list",
        summary="List sessions",
        parameters=[serializers.SessionFilter],
        responses=serializers.SessionOutput(many=True),
    )
    def get(self, request: Request, team_slug: str) -> Response:
        """Root sessions, newest first."""
        wanted = self.query(serializers.SessionFilter)
        wanted["parent"] = session_get(self.actor, wanted["parent"]) if "parent" in wanted else None
        if wanted.pop("mine"):
            wanted["starter"] = self.actor.user
        sessions = sessions_visible(self.actor).filter(**wanted)
        return self.paginate(sessions, serializers.SessionOutput, ordering="-created_at")

    @extend_schema(
        summary="Start a session",
        parameters=[IDEMPOTENCY_KEY],
        request=serializers.SessionInput,
        responses={201: serializers.SessionOutput},
    )
    def post(self, request: Request, team_slug: str) -> Response:
        """The session runs on the team's configuration as it stands now."""
        body = self.parse_with_files(serializers.SessionInput)
        session = services.session_create(actor=self.actor, idempotency_key=self.idempotency_key, **body)
        return Response(serializers.SessionOutput(session, context=self.context).data, status=201)


class SessionApi(SessionsApiView):
    @extend_schema(summary="Get a session", responses=serializers.SessionOutput)
    def get(self, request: Request, team_slug: str, id: str) -> Response:
        return Response(serializers.SessionOutput(session_get(self.actor, id), context=self.context).data)

    @extend_schema(summary="Delete a session", responses={204: None})
    def delete(self, request: Request, team_slug: str, id: str) -> Response:
        """Stops it, and deletes its transcript, its children and its workspace."""
        services.session_delete(actor=self.actor, session=session_get(self.actor, id))
        return Response(status=204)


class EventListApi(SessionsApiView):
    @extend_schema(
        summary="List a session's events",
        parameters=[serializers.EventPage, OpenApiParameter("cursor", exclude=True)],
        responses=serializers.EventOutput(many=True),
    )
    def get(self, request: Request, team_slug: str, id: str) -> Response:
        """Oldest first. `seq` rises and may skip."""
        session = session_get(self.actor, id)
        page = self.query(serializers.EventPage)
        events = log.events_read(session, after=page["after"], limit=page["limit"] + 1)
        next_url = None
        if len(events) > page["limit"]:
            events.pop()
            next_url = replace_query_param(request.build_absolute_uri(), "after", events[-1].seq)
        return Response({"results": serializers.EventOutput(events, many=True).data, "next": next_url})


class EventStreamApi(SessionsApiView):
    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        # Clients accept only text/event-stream, yet a refusal is JSON.
        return super().perform_content_negotiation(request, force=True)

    @extend_schema(
        summary="Follow a session",
        parameters=[serializers.StreamQuery, LAST_EVENT_ID],
        responses={(200, "text/event-stream"): FRAME},
    )
    def get(self, request: Request, team_slug: str, id: str) -> StreamingHttpResponse:
        """Stored events, then live ones and `delta`s of the reply being written. The stream stays open."""
        session = session_get(self.actor, id)
        query = self.query(serializers.StreamQuery)
        if last_id := request.headers.get(LAST_EVENT_ID.name):
            resumed = serializers.EventFilter(data={"after": last_id})
            if not resumed.is_valid():
                raise Invalid("Last-Event-ID must be the `seq` of an event.", attr=LAST_EVENT_ID.name)
            query["after"] = resumed.validated_data["after"]
        return StreamingHttpResponse(
            event_stream(self.actor, session, **query),
            content_type="text/event-stream",
            headers={"Cache-Control": "no-store", "X-Accel-Buffering": "no"},
        )


class MessageApi(UploadApiView):
    @extend_schema(
        summary="Send a message", parameters=[IDEMPOTENCY_KEY], request=serializers.MessageInput, responses=ACCEPTED
    )
    def post(self, request: Request, team_slug: str, id: str) -> Response:
        """A session that is not running starts running again."""
        session = session_get(self.actor, id)
        body = self.parse_with_files(serializers.MessageInput)
        services.session_send(actor=self.actor, session=session, idempotency_key=self.idempotency_key, **body)
        return Response({}, status=202)


class AnswerApi(SessionsApiView):
    @extend_schema(summary="Answer a question or an approval", request=serializers.AnswerInput, responses=ACCEPTED)
    def post(self, request: Request, team_slug: str, id: str) -> Response:
        """A request that is no longer open gets 409 `request_closed`."""
        session = session_get(self.actor, id)
        requests.request_answer(actor=self.actor, session=session, **self.parse(serializers.AnswerInput))
        return Response({}, status=202)


class CancelApi(SessionsApiView):
    @extend_schema(summary="Stop a session", request=None, responses=ACCEPTED)
    def post(self, request: Request, team_slug: str, id: str) -> Response:
        """Stops its children too. Stopping a session that has ended changes nothing."""
        session = session_get(self.actor, id)
        self.parse(StrictSerializer)
        services.session_cancel(actor=self.actor, session=session)
        return Response({}, status=202)
