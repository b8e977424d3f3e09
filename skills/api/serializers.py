from typing import Any

from rest_framework import serializers

from skills import limits
from skills.changes import ChangeStatus
from skills.scanning import Status
from teams.api.serializers import StrictSerializer


class OptionalText(serializers.CharField):
    """Absent, null and empty all mean "not given"."""

    def __init__(self, help_text: str) -> None:
        super().__init__(required=False, allow_blank=True, allow_null=True, help_text=help_text)


class ScanInput(StrictSerializer):
    repository = serializers.CharField(
        help_text="`owner/name`, a clone address, or a link to a branch, folder or file."
    )
    ref = OptionalText("A branch, tag or commit. Without it, the link's ref or the default branch.")


class ImportInput(ScanInput):
    commit = serializers.CharField(help_text="The commit that the scan returned.")
    paths = serializers.ListField(
        child=serializers.CharField(trim_whitespace=False),
        allow_empty=False,
        max_length=limits.SKILLS_IN_REPOSITORY,
        help_text="Paths of SKILL.md files, as the scan returned them.",
    )


class RefreshInput(StrictSerializer):
    dry_run = serializers.BooleanField(default=False, help_text="Report the changes and keep the old pin.")
    commit = OptionalText("The commit that a dry run returned. Without it, the latest of the skill's ref.")


class FoundSkillOutput(serializers.Serializer[Any]):
    path = serializers.CharField()
    name = serializers.CharField()
    slug = serializers.CharField(help_text="What its /command would be. Empty if it has no usable name.")
    description = serializers.CharField()
    status = serializers.ChoiceField([status.value for status in Status])
    reason = serializers.CharField(allow_null=True, help_text="Why it is refused, or what it is an alias of.")
    warnings = serializers.ListField(child=serializers.CharField())
    suggested = serializers.BooleanField(help_text="No suggested skill's name clashes with another's or the team's.")


class ScanOutput(serializers.Serializer[Any]):
    repository = serializers.CharField()
    ref = serializers.CharField()
    commit = serializers.CharField()
    folder = serializers.CharField(help_text="The folder that a pasted link pointed to, if any.")
    skills = FoundSkillOutput(many=True)


class SkillOutput(serializers.Serializer[Any]):
    id = serializers.CharField()
    name = serializers.CharField()
    slug = serializers.CharField(help_text="Its folder under /skills, and its /command.")
    description = serializers.CharField()
    repository = serializers.CharField()
    ref = serializers.CharField()
    path = serializers.CharField()
    commit = serializers.CharField()
    model_invocable = serializers.BooleanField(help_text="False if only a person can call for it.")
    size = serializers.IntegerField(help_text="Bytes in its folder.")
    warnings = serializers.ListField(child=serializers.CharField())
    created_at = serializers.DateTimeField()
    updated_at = serializers.DateTimeField()


class ImportOutput(serializers.Serializer[Any]):
    results = SkillOutput(many=True)
    warnings = serializers.ListField(child=serializers.CharField(), help_text="About the catalog as a whole.")


class SkillChangeOutput(serializers.Serializer[Any]):
    path = serializers.CharField(help_text="Within the skill's folder.")
    status = serializers.ChoiceField([status.value for status in ChangeStatus])
    patch = serializers.CharField(help_text="The hunks of a unified diff.")
    note = serializers.CharField(help_text="What the patch does not show.")


class RefreshOutput(serializers.Serializer[Any]):
    skill = SkillOutput()
    changed = serializers.BooleanField(help_text="Whether the skill's files differ at `commit`.")
    commit = serializers.CharField()
    changes = SkillChangeOutput(many=True)
    warnings = serializers.ListField(child=serializers.CharField(), help_text="About the version at `commit`.")
