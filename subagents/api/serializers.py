from rest_framework import serializers

from subagents.definition import INHERIT, MAX_LENGTHS
from subagents.models import Subagent
from teams.api.serializers import StrictSerializer


class SubagentInput(StrictSerializer):
    name = serializers.CharField(help_text=f"Unique in the team, ignoring case. {MAX_LENGTHS['name']} characters.")
    description = serializers.CharField(
        help_text=f"Tells the root agent when to delegate to it. {MAX_LENGTHS['description']:,} characters."
    )
    instructions = serializers.CharField(
        trim_whitespace=False, help_text=f"Added to its system prompt. {MAX_LENGTHS['instructions']:,} characters."
    )
    model = serializers.CharField(
        default=INHERIT, help_text="`inherit`, a tier (`low`, `medium`, `high`, `xhigh`) or `provider/model`."
    )


class SubagentOutline(serializers.Serializer[Subagent]):
    """What a member sees."""

    id = serializers.CharField()
    name = serializers.CharField()
    description = serializers.CharField()
    model = serializers.CharField()
    created_at = serializers.DateTimeField()
    updated_at = serializers.DateTimeField()


class SubagentOutput(SubagentOutline):
    instructions = serializers.CharField(required=False, help_text="Left out for a member's personal token.")
