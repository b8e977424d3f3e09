from typing import TYPE_CHECKING, Any

from django.core.exceptions import ValidationError
from rest_framework import exceptions, pagination
from rest_framework.request import Request
from rest_framework.response import Response

from retinue.core.errors import Invalid

if TYPE_CHECKING:
    from rest_framework.views import APIView


class CursorPagination(pagination.CursorPagination):
    page_size = 100
    page_size_query_param = "limit"
    max_page_size = 1000

    def paginate_queryset(self, queryset: Any, request: Request, view: APIView | None = None) -> Any:
        try:
            return super().paginate_queryset(queryset, request, view)
        except exceptions.NotFound, ValidationError, ValueError, OverflowError:
            if self.cursor_query_param not in request.query_params:
                raise
            raise Invalid(
                "This cursor is not valid. Follow a list's 'next' address unchanged.", attr="cursor"
            ) from None

    def get_paginated_response(self, data: Any) -> Response:
        return Response({"results": data, "next": self.get_next_link()})

    def get_paginated_response_schema(self, schema: dict[str, Any]) -> dict[str, Any]:
        return {
            "type": "object",
            "required": ["results", "next"],
            "properties": {"results": schema, "next": {"type": "string", "format": "uri", "nullable": True}},
        }
