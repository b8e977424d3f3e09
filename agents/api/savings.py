from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from agents.providers.prices import COST_PLACES
from agents.usage.models import COST_DIGITS
from agents.usage.reports import month_of
from agents.usage.savings import Saving, Savings, savings_of
from teams.access import Permission
from teams.api.base import TeamApiView


class SavingOutput(serializers.Serializer[Saving]):
    name = serializers.CharField(help_text="`caching`, `trimming`, `prewalk` or `subagents`.")
    title = serializers.CharField()
    amount = serializers.IntegerField()
    unit = serializers.CharField(help_text="`tokens` or `bytes`.")
    dollars = serializers.DecimalField(COST_DIGITS, COST_PLACES, allow_null=True, help_text="Null without a price.")
    partly_priced = serializers.BooleanField(help_text="Whether `dollars` leaves out calls with no known price.")
    method = serializers.CharField()


class SavingsOutput(serializers.Serializer[Savings]):
    month = serializers.CharField()
    measured = SavingOutput(many=True)
    estimated = SavingOutput(many=True)


class SavingsApi(TeamApiView):
    permission = Permission.USE_SESSIONS

    @extend_schema(
        operation_id="savings_get",
        summary="Get a month's savings",
        parameters=[OpenApiParameter("month", description="As in 2027-01, in UTC. The current one by default.")],
        responses=SavingsOutput,
    )
    def get(self, request: Request, team_slug: str) -> Response:
        """What caching, trimming, prewalk and cheaper subagents saved, measurements apart from estimates."""
        savings = savings_of(actor=self.actor, month=month_of(request.query_params.get("month", "")))
        return Response(SavingsOutput(savings).data)
