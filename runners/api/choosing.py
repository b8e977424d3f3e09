"""A model for one session. Only people choose, so a team key gets 403 here."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from agents.llm.messages import ThinkingLevel
from agents.providers.picking import usable_models
from agents.providers.selection import default_in
from agents.providers.setup import setup_for
from runners.api.serializers import ModelInput, SessionOutput
from runners.sessions.access import session_get
from runners.sessions.services import session_set_model
from teams.access import Permission
from teams.api.base import TeamApiView


class ModelsOutput(serializers.Serializer[Any]):
    default = serializers.CharField()
    thinking = serializers.CharField(help_text="The team's default level.")
    models = serializers.ListField(child=serializers.CharField(), help_text="Each as `provider/model`.")
    thinking_levels = serializers.ListField(child=serializers.CharField())


class ModelListApi(TeamApiView):
    permission = Permission.VIEW_AGENT

    @extend_schema(operation_id="models_get", summary="List the models to choose from", responses=ModelsOutput)
    def get(self, request: Request, team_slug: str) -> Response:
        """Takes a personal token."""
        setup = setup_for(self.actor.team_id)
        offer = {
            "default": default_in(setup).ref,
            "thinking": setup.thinking,
            "models": usable_models(setup),
            "thinking_levels": list(ThinkingLevel),
        }
        return Response(ModelsOutput(offer).data)


class SessionModelApi(TeamApiView):
    permission = Permission.VIEW_AGENT

    @extend_schema(summary="Switch a session's model", request=ModelInput, responses=SessionOutput)
    def post(self, request: Request, team_slug: str, id: str) -> Response:
        """Takes a personal token. A session that is at work gets 409 `session_at_work`."""
        session = session_set_model(actor=self.actor, session=session_get(self.actor, id), **self.parse(ModelInput))
        return Response(SessionOutput(session, context=self.context).data)
