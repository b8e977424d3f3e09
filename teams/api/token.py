from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from teams.access import Permission
from teams.api.base import TeamApiView
from teams.personal_tokens import token_revoke


class TokenApi(TeamApiView):
    permission = Permission.VIEW_TEAM

    @extend_schema(summary="Sign out", responses={204: None})
    def delete(self, request: Request, team_slug: str) -> Response:
        """Revokes the personal token that the request carries."""
        assert self.actor.token
        token_revoke(actor=self.actor, token_id=self.actor.token.pk)
        return Response(status=204)
