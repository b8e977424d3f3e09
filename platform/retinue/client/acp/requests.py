"""Puts a session's questions and approvals to the person in the editor."""

from dataclasses import dataclass
from typing import Any

import acp
from acp import schema

from retinue.client.acp.updates import shown
from retinue.client.terminal import revealed, safe, safe_line

Request = dict[str, Any]  # the data of a `request.opened` event
Answer = dict[str, Any]  # the fields of `POST /answers`

DECLINED = "The person chose not to answer."
_OPTIONS = [
    schema.PermissionOption(option_id="approve", name="Approve", kind="allow_once"),
    schema.PermissionOption(option_id="deny", name="Deny", kind="reject_once"),
]


@dataclass(frozen=True)
class Asker:
    editor: acp.Client
    session_id: str
    has_forms: bool

    def can_ask(self, request: Request) -> bool:
        return self.has_forms or not request["questions"]

    def is_permission(self, request: Request) -> bool:
        return not (request["questions"] or (request["subject"] == "plan" and self.has_forms))

    async def ask(self, request: Request) -> Answer | None:
        """None if the person stopped the turn instead."""
        if self.is_permission(request):
            return await self._permission(request)
        return await (self._questions(request) if request["questions"] else self._plan(request))

    async def _permission(self, request: Request) -> Answer | None:
        call_id, title = request["request_id"], safe_line(request["title"])
        content = shown(revealed(request["detail"]))
        start = schema.ToolCallStart(tool_call_id=call_id, title=title, status="pending", content=[content])
        await self.editor.session_update(session_id=self.session_id, update=start)
        reply = await self.editor.request_permission(
            session_id=self.session_id,
            tool_call=schema.ToolCallUpdate(tool_call_id=call_id, title=title, content=[content]),
            options=_OPTIONS,
        )
        if not isinstance(reply.outcome, schema.AllowedOutcome):
            return None
        return {"approve": reply.outcome.option_id == "approve"}

    async def _plan(self, request: Request) -> Answer:
        fields = {
            "decision": schema.ElicitationStringPropertySchema(title="Decision", enum=["Approve", "Reject"]),
            "note": schema.ElicitationStringPropertySchema(title="Note for the agent"),
        }
        given = await self._form(request, fields, required=["decision"])
        return {"approve": given.get("decision") == "Approve", "note": given.get("note", "")}

    async def _questions(self, request: Request) -> Answer:
        fields = {}
        for number, question in enumerate(request["questions"], 1):
            title = safe(question["text"])
            if choices := [safe_line(choice) for choice in question["choices"]]:
                fields[f"choice_{number}"] = schema.ElicitationStringPropertySchema(title=title, enum=choices)
                title = "Or in your own words"
            fields[f"answer_{number}"] = schema.ElicitationStringPropertySchema(title=title)
        given = await self._form(request, fields, required=[])
        pairs = [(f"choice_{number}", f"answer_{number}") for number in range(1, len(request["questions"]) + 1)]
        return {"answers": ["\n".join(given[name] for name in pair if name in given) or DECLINED for pair in pairs]}

    async def _form(
        self, request: Request, fields: dict[str, schema.ElicitationStringPropertySchema], *, required: list[str]
    ) -> dict[str, str]:
        """The fields that were filled in: none, if the form was declined or closed."""
        form = schema.ElicitationSchema(type="object", properties={**fields}, required=required)
        reply = await self.editor.create_elicitation(
            message=revealed(f"{request['title']}\n\n{request['detail']}"),
            mode=schema.ElicitationFormSessionMode(session_id=self.session_id, requested_schema=form),
        )
        given = reply.content if isinstance(reply, schema.AcceptElicitationResponse) else None
        return {name: str(value) for name, value in (given or {}).items() if str(value).strip()}


def as_text(request: Request) -> str:
    """For when the next prompt has to serve as the answer."""
    lines = [request["title"], ""]
    for number, question in enumerate(request["questions"], 1):
        lines += [f"{number}. {question['text']}", *(f"   - {choice}" for choice in question["choices"])]
    return "\n".join([*lines, "", request["detail"], "", "Your next message is the answer."])


def answer_from(request: Request, text: str) -> Answer:
    return {"answers": [text, *["See the first answer."] * (len(request["questions"]) - 1)]}
