from typing import Any

import yaml

from agents.rules.models import Approvals
from agents.rules.services import rules_in_force
from retinue.core.text import storable
from runners.extensions.approvals.risk import risk_of
from runners.loop.interface import Call, Deny, Effect, Extension, Wait
from runners.sessions.events import Need

ASKED = "approval.asked"

_WHY_NOT = {
    "denied": "a person denied it. Do not try to get the same effect another way.",
    "expired": "it needs a person's approval, and nobody answered in time. Do without it, and say so.",
    "unattended": "it needs a person's approval, and nobody is here to give it. Do without it, and say so.",
    "withdrawn": "it needs a person's approval, and a message came instead. It follows.",
}


class ApprovalGate(Extension):
    def before_tool(self, call: Call[Any]) -> Deny | Wait | None:
        if not call.effects & {Effect.WRITES, Effect.RUNS}:
            return None
        rules = rules_in_force(self.session.team_id)
        # Once asked, the answer counts even if the rule has been lifted since.
        asked = next((each.data for each in self.session.records(ASKED) if each.data["key"] == call.key), None)
        title = asked["title"] if asked else _question(call, rules.approvals)
        if title is None:
            return None
        if not asked:
            self.session.record(ASKED, {"key": call.key, "title": title}, internal=True)
        need = Need(subject="tool", title=title, detail=storable(_shown(call)))
        ending = self.session.ask_person(f"approval {call.key}", need, patience=rules.patience, until_message=True)
        if isinstance(ending, Wait):
            return ending
        note = f" The person adds: {ending.note}" if ending.note else ""
        if ending.outcome != "approved":
            return Deny(f"This call was not run: {_WHY_NOT[ending.outcome]}{note}")
        if note and not any(each.data["key"] == call.key for each in self.session.records("approval.noted")):
            self.session.record(
                "approval.noted", {"key": call.key}, text=f"The call was approved.{note}", internal=True
            )
        return None


def _question(call: Call[Any], approvals: str) -> str | None:
    """What to ask a person, if the call needs approval."""
    if approvals == Approvals.NONE:
        return None
    command = _command(call)
    if command is not None and (risk := risk_of(command)):
        return f"Run a command that {risk}"
    changes_elsewhere = call.effects >= {Effect.WRITES, Effect.NETWORK}
    if approvals == Approvals.CHANGES or changes_elsewhere:
        return f"Use the {call.tool.name} tool" if command is None else "Run a command"
    return None


def _command(call: Call[Any]) -> str | None:
    command = getattr(call.arguments, "command", None)
    return command if Effect.RUNS in call.effects and isinstance(command, str) else None


def _shown(call: Call[Any]) -> str:
    """Every argument that the model gave, in a form in which no value can pass for another argument."""
    given = call.arguments.model_dump(mode="json", exclude_defaults=True)
    if given.keys() == {"command"}:
        return str(given["command"])
    return yaml.dump(given, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1 << 30).removesuffix("\n")


class _Dumper(yaml.SafeDumper):
    def represent_scalar(self, tag: str, value: str, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)
