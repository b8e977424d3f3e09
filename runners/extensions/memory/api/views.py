from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from runners.extensions.memory import services
from runners.extensions.memory.models import Note, Scope
from teams.access import Permission
from teams.api.base import TeamApiView


class NoteFilter(serializers.Serializer[None]):
    q = serializers.CharField(default="", allow_blank=True, help_text="Gives the best matches, on one page.")
    scope = serializers.ChoiceField(Scope.values, default="", allow_blank=True)
    limit = serializers.IntegerField(default=100, min_value=1, max_value=1000)


class NoteOutput(serializers.Serializer[Note]):
    id = serializers.CharField()
    text = serializers.CharField()
    scope = serializers.CharField(help_text="`team`, `repository` or `personal`.")
    repository = serializers.CharField(help_text="Empty unless that is its scope.")
    session_ids = serializers.ListField(child=serializers.CharField(), help_text="Where it came from, newest first.")
    updated_at = serializers.DateTimeField()


class MemoryApi(TeamApiView):
    permission = Permission.USE_SESSIONS

    @extend_schema(
        operation_id="memory_list",
        summary="List or search notes",
        parameters=[NoteFilter],
        responses=NoteOutput(many=True),
    )
    def get(self, request: Request, team_slug: str) -> Response:
        """The notes that the caller may see, newest first. A team key never reads a personal note."""
        wanted = NoteFilter(data=request.query_params.dict())
        wanted.is_valid(raise_exception=True)
        query, scope, limit = (wanted.validated_data[name] for name in ("q", "scope", "limit"))
        if not query:
            return self.paginate(services.note_list(actor=self.actor, scope=scope), NoteOutput, ordering="-revision")
        found = services.note_search(actor=self.actor, query=query, scope=scope, limit=limit)
        return Response({"results": NoteOutput(found, many=True).data, "next": None})  # type: ignore[arg-type]
