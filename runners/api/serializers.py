from datetime import UTC
from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from runners.sessions import log, tree
from runners.sessions.models import Event, Session
from runners.sessions.states import Mode, Status, Verification, WaitingFor
from teams.access import Permission
from teams.api.serializers import StrictSerializer

MAX_SEQ = 2**31 - 1


class WithFiles(StrictSerializer):
    files = serializers.ListField(
        child=serializers.FileField(allow_empty_file=True),
        default=list,
        help_text="To attach files, send the request as multipart/form-data, with one `files` part for each.",
    )


class ModelInput(StrictSerializer):
    model = serializers.CharField(default="", allow_blank=True, help_text="One of `GET /models`. Not for a team key.")
    thinking = serializers.CharField(default="", allow_blank=True, help_text="A thinking level. Not for a team key.")


class SessionInput(WithFiles, ModelInput):
    prompt = serializers.CharField(
        default="", allow_blank=True, trim_whitespace=False, help_text="Without one, the session waits for a message."
    )
    repository = serializers.CharField(
        default="", allow_blank=True, help_text="`owner/name` or its address. Without one, the workspace starts empty."
    )
    ref = serializers.CharField(default="", allow_blank=True, help_text="A branch, tag or commit, if not the default.")
    unattended = serializers.BooleanField(default=False, help_text="Never wait for a person or a budget.")
    private = serializers.BooleanField(default=False, help_text="Only you can see it. Not for a team key.")


class MessageInput(WithFiles):
    text = serializers.CharField(trim_whitespace=False)
    mode = serializers.ChoiceField(
        Mode.values, default=Mode.STEER, help_text="`steer` is read between tool rounds, `queue` after the answer."
    )


class AnswerInput(StrictSerializer):
    request_id = serializers.CharField(help_text="From a `request.opened` event of this session or one below it.")
    answers = serializers.ListField(
        child=serializers.CharField(), default=list, help_text="For questions: one answer for each, in order."
    )
    approve = serializers.BooleanField(default=None, allow_null=True, help_text="For an approval: true or false.")
    note = serializers.CharField(default="", allow_blank=True, help_text="Passed on to the agent.")
    for_team = serializers.BooleanField(default=False, help_text="Admins can allow a host for the whole team.")


class SessionFilter(serializers.Serializer[Any]):
    parent = serializers.CharField(  # type: ignore[assignment]
        required=False, help_text="List this session's children instead of the roots."
    )
    status = serializers.ChoiceField(Status.values, required=False)
    mine = serializers.BooleanField(default=False, help_text="Only those that you started, or for a key, any key did.")


class EventFilter(serializers.Serializer[Any]):
    after = serializers.IntegerField(default=0, min_value=0, max_value=MAX_SEQ, help_text="The last `seq` you have.")


class StreamQuery(EventFilter):
    children = serializers.BooleanField(default=False, help_text="Also say when a session below it has new events.")


class EventPage(EventFilter):
    limit = serializers.IntegerField(default=log.PAGE_SIZE, min_value=1, max_value=1000)


class UsageOutput(serializers.Serializer[Session]):
    input_tokens = serializers.IntegerField()
    output_tokens = serializers.IntegerField()
    cost = serializers.FloatField(allow_null=True, help_text="In US dollars. Null where a price is unknown.")


class SessionPage(serializers.ListSerializer[Session]):
    def to_representation(self, data: Any) -> Any:
        self.total_costs = tree.total_costs(data)  # one query for the page
        return super().to_representation(data)


class SessionOutput(serializers.Serializer[Session]):
    id = serializers.CharField()
    # The serializer's own `parent` attribute is untouched: declared fields are moved off the class.
    parent = serializers.CharField(source="parent_id", allow_null=True)  # type: ignore[assignment]
    title = serializers.CharField()
    repository = serializers.CharField(help_text="Empty unless it is a root that started from one.")
    ref = serializers.CharField()
    status = serializers.ChoiceField(Status.values)
    waiting_for = serializers.ChoiceField(WaitingFor.values, allow_null=True)
    result = serializers.CharField(allow_null=True, help_text="The agent's last answer.")
    error = serializers.CharField(allow_null=True, help_text="Why it failed, or which budget it waits for.")
    model = serializers.CharField()
    thinking = serializers.SerializerMethodField(help_text="Null for a team key.")
    subagent = serializers.CharField(allow_null=True, help_text="A child's subagent, by name.")
    model_reason = serializers.SerializerMethodField(help_text="Why a child got its model. Null for a team key.")
    verification = serializers.ChoiceField(Verification.values, help_text="From the exit codes of its checks.")
    usage = UsageOutput(source="*", help_text="Its own, without its children's.")
    total_cost = serializers.SerializerMethodField(help_text="With its title, notes and children. Null where unknown.")
    context_tokens = serializers.IntegerField()
    context_window = serializers.IntegerField()
    unattended = serializers.BooleanField()
    private = serializers.BooleanField()
    started_by = serializers.CharField()
    last_seq = serializers.IntegerField(help_text="Follow the stream from here to see only what comes next.")
    created_at = serializers.DateTimeField()
    updated_at = serializers.DateTimeField()

    class Meta:
        list_serializer_class = SessionPage

    def get_thinking(self, session: Session) -> str | None:
        return session.model_choice["thinking"] if self.context["actor"].can(Permission.VIEW_AGENT) else None

    def get_model_reason(self, session: Session) -> str | None:
        return session.model_reason if self.context["actor"].can(Permission.VIEW_AGENT) else None

    def get_total_cost(self, session: Session) -> float | None:
        page = self.root
        cost = (page.total_costs if isinstance(page, SessionPage) else tree.total_costs([session]))[session.pk]
        return None if cost is None else float(cost)


class EventOutput(serializers.Serializer[Any]):
    seq = serializers.IntegerField()
    type = serializers.CharField()
    data = serializers.SerializerMethodField()  # type: ignore[assignment]
    created_at = serializers.DateTimeField(default_timezone=UTC)  # or it is looked up for each event

    @extend_schema_field(serializers.DictField())
    def get_data(self, event: Event) -> dict[str, Any]:
        return event.data.public()
