from rest_framework import serializers

from subagents.definition import INHERIT, MAX_LENGTHS
from subagents.models import Subagent
from subagents.syncing import Plan, Step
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


class AgentFileInput(StrictSerializer):
    path = serializers.CharField(max_length=1024, help_text="Names the file in the reply.")
    text = serializers.CharField(trim_whitespace=False, allow_blank=True, help_text="Markdown with front matter.")


class SyncInput(StrictSerializer):
    files = AgentFileInput(many=True)
    dry_run = serializers.BooleanField(default=False, help_text="Report the steps and change nothing.")
    fingerprint = serializers.CharField(default="", help_text="A dry run's. A 409 follows if its plan is out of date.")


class SyncStepOutput(serializers.Serializer[Step]):
    action = serializers.CharField(help_text="`create`, `update` or `delete`.")
    name = serializers.CharField()
    file = serializers.CharField()
    changed = serializers.ListField(child=serializers.CharField(), help_text="The fields that an update changes.")


class SyncOutput(serializers.Serializer[Plan]):
    steps = SyncStepOutput(many=True)
    warnings = serializers.ListField(child=serializers.CharField())
    fingerprint = serializers.CharField()
