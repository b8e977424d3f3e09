from collections.abc import Sequence
from typing import Any, ClassVar, cast

from django.db.models import QuerySet
from rest_framework.exceptions import ParseError
from rest_framework.parsers import BaseParser, JSONParser
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import BaseSerializer
from rest_framework.utils import json
from rest_framework.views import APIView

from retinue.core.errors import Invalid
from teams.access import Actor, Permission, actor_for_key
from teams.api import schema  # noqa: F401  (registers the key's OpenAPI scheme)
from teams.api.authentication import BearerAuthentication
from teams.api.pagination import CursorPagination
from teams.api.throttling import KeyRateThrottle
from teams.models import ApiKey, PersonalToken


class TeamApiView(APIView):
    """A route under a team: 401 without a key, then 404 for another team, then 403 without `permission`."""

    authentication_classes = [BearerAuthentication]
    permission_classes = []
    throttle_classes = [KeyRateThrottle]
    parser_classes: Sequence[type[BaseParser]] = [JSONParser]
    pagination_class = CursorPagination

    permission: ClassVar[Permission]
    actor: Actor

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        self.actor = actor_for_key(cast(ApiKey | PersonalToken, request.auth), kwargs["team_slug"])
        self.actor.require(self.permission)
        if self.permission is Permission.VIEW_CATALOG and request.method not in SAFE_METHODS:
            # The services check it too, but only after the body has been judged.
            self.actor.require(Permission.EDIT_CATALOG)

    @property
    def context(self) -> dict[str, Any]:
        """For a serializer whose output depends on who asks."""
        return {"actor": self.actor}

    def parse(self, serializer_class: type[BaseSerializer[Any]], *, partial: bool = False) -> dict[str, Any]:
        """The JSON body, validated. An empty body is an empty object."""
        # Not `request.data`, which takes a chunked body for an empty one.
        try:
            body = json.loads(self.request.body or b"{}")
        except (ValueError, RecursionError) as error:
            raise ParseError(f"The body is not valid JSON: {error}.") from None
        if not isinstance(body, dict):
            raise Invalid("The body must be a JSON object.")
        serializer = serializer_class(data=body, partial=partial)
        serializer.is_valid(raise_exception=True)
        return dict(serializer.validated_data)

    def paginate(
        self,
        queryset: QuerySet[Any, Any],
        serializer_class: type[BaseSerializer[Any]],
        *,
        ordering: str | tuple[str, ...],
    ) -> Response:
        paginator = self.pagination_class()
        paginator.ordering = ordering
        page = paginator.paginate_queryset(queryset, self.request)
        return paginator.get_paginated_response(serializer_class(page, many=True, context=self.context).data)
